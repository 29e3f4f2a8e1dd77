package org.dl4jdist.collectives.algorithm;

import static org.dl4jdist.collectives.algorithm.Cost.pass;
import static org.dl4jdist.collectives.algorithm.Lane.NOBODY;

import java.util.Arrays;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.algorithm.Cost.Flow;
import org.dl4jdist.collectives.algorithm.Cost.Latency;

/**
 * An all-reduce within each node, across the nodes, and within each node again.
 *
 * <p>The data is divided among <em>rails</em>, as many as the smallest node has ranks. Rail i is a
 * ring through the i-th rank of every node, which reduces the rail's data for its node and hands
 * the results back. A larger node's other ranks lead no rail and only send and receive. The three
 * phases are interleaved chunk by chunk, so the links inside the nodes work while the network does.
 */
final class Hierarchical implements Recipe {
  @Override
  public boolean supports(Operation operation, Layout layout, boolean uneven) {
    return operation == Operation.ALL_REDUCE && layout.mostPerNode() <= OneShot.MOST_RANKS;
  }

  @Override
  public int chunksPerPart(Operation operation, Layout layout) {
    return layout.fewestPerNode() * layout.nodes();
  }

  @Override
  public void write(Lane lane) {
    Layout layout = lane.layout();
    int nodes = layout.nodes();
    int rails = layout.fewestPerNode();
    int node = layout.nodeOf(lane.rank());
    // Every lane takes the same rails, so that each rank sends through the NIC nearest to itself.
    int[] members = sorted(lane, node);
    int own = Layout.position(members, lane.rank());
    boolean leads = own < rails;
    int previous = leads ? sorted(lane, (node + nodes - 1) % nodes)[own] : NOBODY;
    int next = leads ? sorted(lane, (node + 1) % nodes)[own] : NOBODY;
    int last = 2 * (nodes - 1);
    for (int hop = 0; hop <= last; hop++) {
      int chunk = Math.floorMod(node - hop, nodes);
      boolean reducing = hop < nodes;
      boolean spreading = hop >= nodes - 1;
      for (int turn = 1; reducing && turn <= rails; turn++) {
        int rail = (own + turn) % rails;
        if (rail != own) {
          lane.step(rail * nodes + chunk).fromInput().to(members[rail]);
        }
      }
      if (leads) {
        lane.step(own * nodes + chunk)
            .from(hop == 0 ? NOBODY : previous)
            .from(reducing ? members : new int[0])
            .to(hop == last ? NOBODY : next)
            .to(spreading ? members : new int[0])
            .completing(reducing && spreading);
      }
      for (int rail = 0; spreading && rail < rails; rail++) {
        if (rail != own) {
          lane.step(rail * nodes + chunk).from(members[rail]).toOutput();
        }
      }
    }
  }

  private static int[] sorted(Lane lane, int node) {
    return Arrays.stream(lane.members(node)).sorted().toArray();
  }

  @Override
  public Cost cost(Operation operation, Layout layout) {
    int nodes = layout.nodes();
    int rails = layout.fewestPerNode();
    int most = layout.mostPerNode();
    double chunks = (double) rails * nodes;
    int messages = nodes * (rails - 1 + most - 1) + 2 * (nodes - 1);
    double passes = nodes * (2 * (rails - 1) + pass(most, most)) + (nodes - 1) * pass(2, 2);
    return new Cost(
        new Latency(most == 1 ? 0 : 2 * nodes, 2 * (nodes - 1)),
        messages,
        messages / chunks,
        2 * (nodes - 1.0) / nodes,
        passes / chunks,
        Flow.PAIRS);
  }
}
