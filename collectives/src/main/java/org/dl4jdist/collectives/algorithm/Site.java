package org.dl4jdist.collectives.algorithm;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.dl4jdist.collectives.algorithm.GpuCostModel.Links;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;
import org.dl4jdist.collectives.topology.Gpu;
import org.dl4jdist.collectives.topology.PathType;
import org.dl4jdist.collectives.topology.Rings;
import org.dl4jdist.collectives.topology.Topology;

/**
 * What the ranks' places amount to: an order for them, and a model of their hardware.
 *
 * @param rings for each node, the rings found through its GPUs; none on the host
 */
record Site(Layout layout, CostModel model, List<List<Rings.Ring>> rings) {
  /** In GB/s, for what no topology describes: PCIe 3 x16, or a NIC of 100 Gbit/s. */
  private static final double UNKNOWN_BANDWIDTH = 12;

  /** The GPUs that a node's ranks use. Nodes that are alike in this share one search. */
  private record Use(String machine, List<String> busIds) {}

  /** A search's result; {@code orders} hold positions among the node's ranks. */
  private record Found(List<Rings.Ring> rings, List<List<Integer>> orders, Links links) {}

  static Site of(List<Place> places, Settings settings) {
    Map<String, List<Integer>> nodes = new LinkedHashMap<>();
    for (int rank = 0; rank < places.size(); rank++) {
      nodes.computeIfAbsent(places.get(rank).node(), node -> new ArrayList<>()).add(rank);
    }
    return places.stream().allMatch(Place::isOnGpu)
        ? onGpus(places, List.copyOf(nodes.values()), settings)
        : onHosts(places, List.copyOf(nodes.values()), settings);
  }

  /** The ring passes through each NUMA node once. */
  private static Site onHosts(List<Place> places, List<List<Integer>> nodes, Settings settings) {
    List<List<int[]>> orders = new ArrayList<>();
    for (List<Integer> ranks : nodes) {
      ranks.sort(Comparator.comparingInt(rank -> places.get(rank).numaNode()));
      orders.add(List.of(ranks.stream().mapToInt(Integer::intValue).toArray()));
    }
    boolean sharedMemory = places.stream().allMatch(Place::sharesMemory);
    int slotBytes = Slots.hostBytes(places, settings);
    CostModel model = new HostCostModel(sharedMemory, nodes.size() > 1, slotBytes);
    return new Site(new Layout(orders), model, List.of());
  }

  private static Site onGpus(List<Place> places, List<List<Integer>> nodes, Settings settings) {
    Map<Use, Found> searches = new HashMap<>();
    List<Found> results = new ArrayList<>();
    List<List<int[]>> orders = new ArrayList<>();
    for (List<Integer> ranks : nodes) {
      List<String> busIds = ranks.stream().map(rank -> places.get(rank).gpu()).toList();
      Use use = new Use(places.get(ranks.get(0)).machine(), busIds);
      Found found = searches.computeIfAbsent(use, key -> search(key, nodes.size() > 1, settings));
      results.add(found);
      orders.add(
          found.orders.stream()
              .map(order -> order.stream().mapToInt(ranks::get).toArray())
              .toList());
    }
    Layout layout = new Layout(orders);
    Links links = results.stream().map(Found::links).reduce(Links::weaker).orElseThrow();
    CostModel model = new GpuCostModel(links, layout.mostPerNode(), Slots.gpuBytes(settings));
    return new Site(layout, model, results.stream().map(Found::rings).toList());
  }

  private static Found search(Use use, boolean acrossNodes, Settings settings) {
    Optional<Topology> machine =
        Optional.of(use.machine).filter(xml -> !xml.isEmpty()).map(Topology::parse);
    List<Gpu> gpus =
        use.busIds.stream()
            .flatMap(busId -> machine.flatMap(known -> known.gpu(busId)).stream())
            .distinct()
            .toList();
    if (gpus.size() < use.busIds.size()) {
      // Some GPU is unknown, or has two ranks. Any order works, so keep that of the ranks.
      List<Integer> order = IntStream.range(0, use.busIds.size()).boxed().toList();
      Links links = new Links(1, UNKNOWN_BANDWIDTH, UNKNOWN_BANDWIDTH, UNKNOWN_BANDWIDTH, false);
      return new Found(List.of(), List.of(order), links);
    }
    Topology topology = machine.orElseThrow();
    Rings.CrossNic crossNic = Rings.CrossNic.values()[settings.get(Variable.CROSS_NIC)];
    Rings rings = acrossNodes ? Rings.across(gpus, topology.ports(), crossNic) : Rings.within(gpus);
    List<Integer> indices = gpus.stream().map(Gpu::index).toList();
    boolean portsUnknown = acrossNodes && topology.ports().isEmpty();
    Links links =
        new Links(
            portsUnknown ? 1 : rings.rings().size(),
            portsUnknown ? Math.min(rings.bandwidth(), UNKNOWN_BANDWIDTH) : rings.bandwidth(),
            Rings.allPairsBandwidth(gpus),
            portsUnknown ? UNKNOWN_BANDWIDTH : Rings.networkBandwidth(topology, gpus),
            rings.worst().isWithin(PathType.NVL));
    List<List<Integer>> orders =
        rings.rings().stream()
            .map(ring -> ring.gpus().stream().map(indices::indexOf).toList())
            .toList();
    return new Found(rings.rings(), orders, links);
  }
}
