package org.dl4jdist.collectives.algorithm;

import static org.dl4jdist.collectives.algorithm.Cost.pass;
import static org.dl4jdist.collectives.algorithm.Lane.NOBODY;

import java.util.Arrays;
import java.util.stream.IntStream;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.algorithm.Cost.Flow;
import org.dl4jdist.collectives.algorithm.Cost.Latency;

/**
 * Sanders, Speck and Träff's double binary tree. Two trees carry half of the data each, and a
 * vertex that has children in one is a leaf in the other, so hops grow with the logarithm of the
 * vertices while each still sends about what a ring would.
 *
 * <p>The vertices are the nodes, and a chain along the lane's ring hangs from each. If there is one
 * node, they are its ranks. Broadcast and reduce use a single tree, turned to start at the root.
 */
final class Tree implements Recipe {
  /** A rank's neighbours in one tree; any may be {@code NOBODY}. */
  private static final class Family {
    final int parent;
    final int[] children;

    Family(int parent, int... children) {
      this.parent = parent;
      this.children = children;
    }
  }

  @Override
  public boolean supports(Operation operation, Layout layout, boolean uneven) {
    return operation == Operation.ALL_REDUCE
        || operation == Operation.BROADCAST
        || operation == Operation.REDUCE;
  }

  @Override
  public int chunksPerPart(Operation operation, Layout layout) {
    return operation == Operation.ALL_REDUCE ? 2 : 1;
  }

  @Override
  public void write(Lane lane) {
    int[][] chains = chains(lane);
    if (lane.operation() == Operation.ALL_REDUCE) {
      allReduce(lane, 0, family(chains, lane.rank()));
      allReduce(lane, 1, family(shifted(chains, 1), lane.rank()));
      return;
    }
    int rootChain = chainOf(chains, lane.root());
    int[] home = chains[rootChain];
    int start = Layout.position(home, lane.root());
    chains[rootChain] =
        IntStream.range(start, start + home.length).map(i -> home[i % home.length]).toArray();
    Family family = family(shifted(chains, rootChain), lane.rank());
    boolean isRoot = family.parent == NOBODY;
    int above = isRoot ? lane.rank() : family.parent;
    if (lane.operation() == Operation.BROADCAST) {
      lane.step(0).from(above).to(family.children).toOutput();
    } else {
      lane.step(0).from(family.children).fromInput().to(above).completing(isRoot);
    }
  }

  /** Up and down are separate channels, so that later slices climb while earlier ones descend. */
  private static void allReduce(Lane lane, int tree, Family family) {
    lane.beginChannel(tree);
    Lane.Draft up = lane.step(tree).from(family.children).fromInput();
    if (family.parent == NOBODY) {
      up.to(family.children).toOutput().completing(true);
    } else {
      up.to(family.parent);
      lane.beginChannel(tree);
      lane.step(tree).from(family.parent).to(family.children).toOutput();
    }
  }

  private static int[][] chains(Lane lane) {
    boolean oneNode = lane.layout().nodes() == 1;
    int[][] chains = new int[oneNode ? lane.size() : lane.layout().nodes()][];
    Arrays.setAll(chains, i -> oneNode ? new int[] {lane.at(i)} : lane.members(i));
    return chains;
  }

  /** Only even vertices have children, so a shift by one swaps them with the leaves. */
  private static int[][] shifted(int[][] chains, int first) {
    int[][] shifted = new int[chains.length][];
    Arrays.setAll(shifted, i -> chains[(first + i) % chains.length]);
    return shifted;
  }

  private static int chainOf(int[][] chains, int rank) {
    for (int chain = 0; ; chain++) {
      for (int member : chains[chain]) {
        if (member == rank) {
          return chain;
        }
      }
    }
  }

  /** Descends the search tree in which a vertex's height is its number of trailing zero bits. */
  private static Family family(int[][] chains, int rank) {
    int vertex = chainOf(chains, rank);
    int[] chain = chains[vertex];
    int place = Layout.position(chain, rank);
    int below = place + 1 < chain.length ? chain[place + 1] : NOBODY;
    if (place > 0) {
      return new Family(chain[place - 1], below);
    }
    int parent = NOBODY;
    int current = 0;
    while (current != vertex) {
      parent = current;
      current = vertex < current ? left(current) : right(current, chains.length);
    }
    int[] subtrees = {left(vertex), right(vertex, chains.length)};
    return new Family(
        head(chains, parent), below, head(chains, subtrees[0]), head(chains, subtrees[1]));
  }

  private static int left(int vertex) {
    int reach = Integer.lowestOneBit(vertex) / 2;
    return reach == 0 ? NOBODY : vertex - reach;
  }

  private static int right(int vertex, int vertices) {
    int reach = vertex == 0 ? Integer.highestOneBit(vertices) : Integer.lowestOneBit(vertex) / 2;
    while (vertex + reach >= vertices) {
      reach /= 2;
    }
    return reach == 0 ? NOBODY : vertex + reach;
  }

  private static int head(int[][] chains, int vertex) {
    return vertex == NOBODY ? NOBODY : chains[vertex][0];
  }

  @Override
  public Cost cost(Operation operation, Layout layout) {
    boolean oneNode = layout.nodes() == 1;
    int vertices = oneNode ? layout.size() : layout.nodes();
    int chain = oneNode ? 0 : layout.mostPerNode() - 1;
    int depth = Cost.log2(vertices);
    int subtrees = vertices > 3 ? 2 : 1;
    int children = subtrees + Math.min(1, chain);
    // Inside a node a tree's edges join ranks that need not be neighbours on any ring.
    Flow flow = oneNode ? Flow.BRANCHES : Flow.PIPELINE;
    if (operation != Operation.ALL_REDUCE) {
      Latency latency = Latency.of(depth + chain, layout.acrossNodes(depth));
      double passes = operation.reduces() ? pass(children + 1, 1) : pass(1, children + 1);
      return new Cost(latency, children, children, layout.acrossNodes(subtrees), passes, flow);
    }
    // The busiest rank has children in one tree, and in the other at most its chain.
    int edges = vertices == 2 ? 2 : subtrees + 2;
    int messages = edges + 2 * Math.min(1, chain);
    double passes = (messages * (2.0 + 1) + 2 * 2) / 2;
    return new Cost(
        Latency.of(2 * (depth + chain), layout.acrossNodes(2 * depth)),
        messages,
        messages / 2.0,
        layout.acrossNodes(edges / 2.0),
        passes,
        flow);
  }
}
