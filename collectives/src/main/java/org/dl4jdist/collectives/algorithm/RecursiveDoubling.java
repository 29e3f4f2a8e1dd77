package org.dl4jdist.collectives.algorithm;

import static org.dl4jdist.collectives.algorithm.Cost.pass;
import static org.dl4jdist.collectives.algorithm.Lane.NOBODY;

import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.algorithm.Cost.Flow;
import org.dl4jdist.collectives.algorithm.Cost.Latency;

/**
 * An all-reduce in which partners swap all that they have, along each dimension of a hypercube in
 * turn: the fewest hops for a small array on many ranks.
 */
final class RecursiveDoubling implements Recipe {
  @Override
  public boolean supports(Operation operation, Layout layout, boolean uneven) {
    return operation == Operation.ALL_REDUCE;
  }

  @Override
  public void write(Lane lane) {
    Hypercube cube = new Hypercube(lane);
    int companion = cube.companion();
    if (cube.isGuest()) {
      lane.step(0).fromInput().to(companion);
      lane.step(0).from(companion).toOutput();
      return;
    }
    boolean inOutput = companion != NOBODY;
    Lane.Draft latest = lane.step(0).from(companion).fromInput();
    if (inOutput) {
      latest.toOutput();
    }
    for (int bit = 1; bit < Hypercube.corners(lane.size()); bit *= 2) {
      int partner = cube.partner(bit);
      latest.to(partner);
      // Both partners take the lower corner's value first, so that both compute the same bits.
      boolean isLower = (cube.corner() & bit) == 0;
      latest = lane.step(0).from(isLower ? NOBODY : partner);
      (inOutput ? latest.fromOutput() : latest.fromInput())
          .from(isLower ? partner : NOBODY)
          .toOutput();
      inOutput = true;
    }
    latest.to(companion).completing(true);
  }

  @Override
  public Cost cost(Operation operation, Layout layout) {
    int dimensions = Hypercube.dimensions(layout);
    int far = Hypercube.networkDimensions(layout);
    int guest = Integer.bitCount(layout.size()) == 1 ? 0 : 1;
    int guestCrosses = layout.mostPerNode() == 1 ? guest : 0;
    return new Cost(
        Latency.of(dimensions + 2 * guest, far + 2 * guestCrosses),
        dimensions + guest,
        dimensions + guest,
        far * layout.mostPerNode() + guestCrosses,
        (dimensions + guest) * pass(2, 2),
        Flow.PAIRS);
  }
}
