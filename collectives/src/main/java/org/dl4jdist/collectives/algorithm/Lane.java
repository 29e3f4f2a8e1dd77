package org.dl4jdist.collectives.algorithm;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.algorithm.Schedule.Area;
import org.dl4jdist.collectives.algorithm.Schedule.Local;
import org.dl4jdist.collectives.algorithm.Schedule.Operand;
import org.dl4jdist.collectives.algorithm.Schedule.Peer;

/**
 * Where an algorithm writes one rank's steps. The algorithm numbers chunks and links as if its lane
 * were the only one; the lane moves them to its own share of each part and its own connections.
 */
final class Lane {
  /** In place of a rank: a source or destination that is left out. */
  static final int NOBODY = -1;

  /** This is lane {@code index} of {@code lanes}, each with so many chunks of every part. */
  record Share(int index, int lanes, int chunks) {}

  private final Operation operation;
  private final Layout layout;
  private final int rank;
  private final int root;
  private final Share share;
  private final int[] ring;
  private final int position;
  private final List<List<Draft>> channels = new ArrayList<>();
  private int link;

  Lane(Operation operation, Layout layout, int rank, int root, Share share) {
    this.operation = operation;
    this.layout = layout;
    this.rank = rank;
    this.root = root;
    this.share = share;
    ring = layout.ring(share.index);
    position = Layout.position(ring, rank);
    beginChannel(0);
  }

  Operation operation() {
    return operation;
  }

  Layout layout() {
    return layout;
  }

  int size() {
    return ring.length;
  }

  int rank() {
    return rank;
  }

  int root() {
    return root;
  }

  /** Returns where this rank stands in the lane's ring. */
  int position() {
    return position;
  }

  /** Returns the rank at a position of the ring, which wraps around. */
  int at(int place) {
    return ring[Math.floorMod(place, ring.length)];
  }

  /** Returns the rank so many places further round the ring, or back if negative. */
  int ahead(int distance) {
    return at(position + distance);
  }

  /** Returns a node's ranks in this lane's order. */
  int[] members(int node) {
    return layout.members(node, share.index);
  }

  /**
   * Makes the following steps a channel of their own, on this lane's connections of that number.
   */
  void beginChannel(int connections) {
    link = connections * share.lanes + share.index;
    channels.add(new ArrayList<>());
  }

  /** Adds a step that moves these chunks. The caller goes on to name its operands. */
  Draft step(int... chunks) {
    Draft step = new Draft(chunks);
    channels.get(channels.size() - 1).add(step);
    return step;
  }

  List<Schedule.Channel> channels() {
    return channels.stream()
        .filter(steps -> !steps.isEmpty())
        .map(steps -> new Schedule.Channel(steps.stream().map(Draft::build).toList()))
        .toList();
  }

  /** A step under construction. Sources are reduced in the order in which they are named. */
  final class Draft {
    private final List<Integer> chunks;
    private final List<Operand> sources = new ArrayList<>();
    private final List<Operand> destinations = new ArrayList<>();
    private boolean completes;

    private Draft(int[] own) {
      Integer[] indices = new Integer[own.length];
      int each = share.chunks;
      Arrays.setAll(
          indices, i -> (own[i] / each * share.lanes + share.index) * each + own[i] % each);
      chunks = List.of(indices);
    }

    Draft fromInput() {
      return add(sources, array(Area.INPUT, operation.partsInput()));
    }

    Draft fromOutput() {
      return add(sources, array(Area.OUTPUT, operation.partsOutput()));
    }

    Draft fromScratch(int... indices) {
      return add(sources, scratch(indices));
    }

    /** Receives from each of these ranks; this rank itself stands for its input. */
    Draft from(int... ranks) {
      for (int peer : ranks) {
        if (peer == rank) {
          fromInput();
        } else if (peer != NOBODY) {
          sources.add(new Peer(peer, link));
        }
      }
      return this;
    }

    Draft toOutput() {
      return add(destinations, array(Area.OUTPUT, operation.partsOutput()));
    }

    Draft toScratch(int... indices) {
      return add(destinations, scratch(indices));
    }

    /** Sends to each of these ranks; this rank itself stands for its output. */
    Draft to(int... ranks) {
      for (int peer : ranks) {
        if (peer == rank) {
          toOutput();
        } else if (peer != NOBODY) {
          destinations.add(new Peer(peer, link));
        }
      }
      return this;
    }

    /** Says whether the result holds every rank's contribution for the first time. */
    Draft completing(boolean whole) {
      completes = whole;
      return this;
    }

    private Draft add(List<Operand> operands, Operand operand) {
      operands.add(operand);
      return this;
    }

    private Local scratch(int[] indices) {
      return new Local(Area.SCRATCH, Arrays.stream(indices).boxed().toList());
    }

    private Local array(Area area, boolean hasParts) {
      int perPart = share.chunks * share.lanes;
      boolean same = hasParts || !(operation.partsInput() || operation.partsOutput());
      return new Local(area, same ? chunks : chunks.stream().map(c -> c % perPart).toList());
    }

    private Schedule.Step build() {
      return new Schedule.Step(chunks, sources, destinations, completes);
    }
  }
}
