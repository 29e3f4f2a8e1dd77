package org.dl4jdist.collectives.algorithm;

import java.util.ArrayList;
import java.util.List;
import org.dl4jdist.collectives.Operation;

/** The ways to run a collective. Of two that cost the same, the earlier is chosen. */
public enum Algorithm {
  RING("Ring"),
  TREE("Tree"),
  ONE_SHOT("OneShot"),
  TWO_SHOT("TwoShot"),
  HALVING_DOUBLING("HalvingDoubling"),
  RECURSIVE_DOUBLING("RecursiveDoubling"),
  PAIRWISE("Pairwise"),
  BRUCK("Bruck"),
  HIERARCHICAL("Hierarchical");

  private final String label;

  Algorithm(String label) {
    this.label = label;
  }

  /** Returns the name in {@code NCCL_ALGO}. */
  public String label() {
    return label;
  }

  Recipe recipe() {
    return switch (this) {
      case RING -> new Ring();
      case TREE -> new Tree();
      case ONE_SHOT -> new OneShot();
      case TWO_SHOT -> new TwoShot();
      case HALVING_DOUBLING -> new HalvingDoubling();
      case RECURSIVE_DOUBLING -> new RecursiveDoubling();
      case PAIRWISE -> new Pairwise();
      case BRUCK -> new Bruck();
      case HIERARCHICAL -> new Hierarchical();
    };
  }

  /** Returns one rank's schedule. Only an operation that has a root looks at {@code root}. */
  Schedule schedule(Operation operation, Layout layout, int lanes, int rank, int root) {
    if (layout.size() == 1) {
      return alone(operation);
    }
    Recipe recipe = recipe();
    int chunks = recipe.chunksPerPart(operation, layout);
    List<Schedule.Channel> channels = new ArrayList<>();
    for (int index = 0; index < lanes; index++) {
      Lane lane = new Lane(operation, layout, rank, root, new Lane.Share(index, lanes, chunks));
      recipe.write(lane);
      channels.addAll(lane.channels());
    }
    return new Schedule(chunks * lanes, recipe.chunksPerSlot(operation, layout), channels);
  }

  private static Schedule alone(Operation operation) {
    Lane lane = new Lane(operation, Layout.ofNodes(1), 0, 0, new Lane.Share(0, 1, 1));
    if (operation != Operation.BARRIER) {
      lane.step(0).fromInput().toOutput();
    }
    return new Schedule(1, 1, lane.channels());
  }
}
