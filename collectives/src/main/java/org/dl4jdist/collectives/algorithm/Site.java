package org.dl4jdist.collectives.algorithm;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;

/** What the ranks' places amount to: an order for them, and a model of their hardware. */
record Site(Layout layout, CostModel model) {
  private static final int SLOTS = 8;
  private static final int HOST_BUFFER_BYTES = 1 << 20;
  private static final int GPU_BUFFER_BYTES = 4 << 20;

  /** For GPUs that no topology describes: PCIe 3 x16, and a NIC of 100 Gbit/s. */
  private static final GpuCostModel.Links UNKNOWN_LINKS = new GpuCostModel.Links(1, 12, 12, 12, false);

  static Site of(List<Place> places, Settings settings) {
    Map<String, List<Integer>> nodes = new LinkedHashMap<>();
    for (int rank = 0; rank < places.size(); rank++) {
      nodes.computeIfAbsent(places.get(rank).node(), node -> new ArrayList<>()).add(rank);
    }
    List<List<int[]>> orders = new ArrayList<>();
    for (List<Integer> ranks : nodes.values()) {
      ranks.sort(Comparator.comparingInt(rank -> places.get(rank).numaNode()));
      orders.add(List.of(ranks.stream().mapToInt(Integer::intValue).toArray()));
    }
    Layout layout = new Layout(orders);
    if (places.stream().allMatch(Place::isOnGpu)) {
      int slotBytes = settings.get(Variable.BUFFSIZE).orElse(GPU_BUFFER_BYTES) / SLOTS;
      return new Site(layout, new GpuCostModel(UNKNOWN_LINKS, layout.mostPerNode(), slotBytes));
    }
    int slotBytes = settings.get(Variable.BUFFSIZE).orElse(HOST_BUFFER_BYTES) / SLOTS;
    boolean sharedMemory = places.stream().allMatch(Place::sharesMemory);
    return new Site(layout, new HostCostModel(sharedMemory, layout.nodes() > 1, slotBytes));
  }
}
