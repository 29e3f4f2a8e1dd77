package org.dl4jdist.collectives.algorithm;

import static org.dl4jdist.collectives.algorithm.Cost.pass;
import static org.dl4jdist.collectives.algorithm.Lane.NOBODY;

import java.util.stream.IntStream;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.algorithm.Cost.Flow;
import org.dl4jdist.collectives.algorithm.Cost.Latency;

/**
 * Rabenseifner's all-reduce. Along each dimension of a hypercube a rank gives half of its chunks
 * away and reduces the other half, until it holds one; then the results retrace those steps. The
 * largest halves go along the lowest dimensions, which stay inside a node.
 */
final class HalvingDoubling implements Recipe {
  @Override
  public boolean supports(Operation operation, Layout layout, boolean uneven) {
    return operation == Operation.ALL_REDUCE;
  }

  @Override
  public int chunksPerPart(Operation operation, Layout layout) {
    return Hypercube.corners(layout.size());
  }

  @Override
  public int chunksPerSlot(Operation operation, Layout layout) {
    return Hypercube.corners(layout.size()) / 2;
  }

  @Override
  public void write(Lane lane) {
    Hypercube cube = new Hypercube(lane);
    int corners = Hypercube.corners(lane.size());
    int corner = cube.corner();
    int companion = cube.companion();
    int[] given = held(corner ^ 1, 1, corners);
    int[] kept = held(corner, 1, corners);
    if (cube.isGuest()) {
      lane.step(given).fromInput().to(companion);
      lane.step(kept).fromInput().to(companion);
      lane.step(kept).from(companion).toOutput();
      lane.step(given).from(companion).toOutput();
      return;
    }
    lane.step(given).from(companion).fromInput().to(cube.partner(1));
    Lane.Draft latest = lane.step(kept).from(cube.partner(1), companion).fromInput().toOutput();
    for (int bit = 2; bit < corners; bit *= 2) {
      lane.step(held(corner ^ bit, bit, corners)).fromOutput().to(cube.partner(bit));
      latest =
          lane.step(held(corner, bit, corners)).from(cube.partner(bit)).fromOutput().toOutput();
    }
    latest.completing(true);
    for (int bit = corners / 2; bit >= 1; bit /= 2) {
      int guest = bit == 1 ? companion : NOBODY;
      Lane.Draft send =
          bit == corners / 2 ? latest : lane.step(held(corner, bit, corners)).fromOutput();
      send.to(cube.partner(bit), guest);
      lane.step(held(corner ^ bit, bit, corners)).from(cube.partner(bit)).toOutput().to(guest);
    }
  }

  /** Returns the chunks that a corner is left with once it has halved along {@code bit}. */
  private static int[] held(int corner, int bit, int corners) {
    int first = 0;
    int length = corners;
    for (int done = 1; done <= bit; done *= 2) {
      length /= 2;
      first += (corner & done) == 0 ? 0 : length;
    }
    return IntStream.range(first, first + length).toArray();
  }

  @Override
  public Cost cost(Operation operation, Layout layout) {
    int corners = Hypercube.corners(layout.size());
    int dimensions = Hypercube.dimensions(layout);
    int far = Hypercube.networkDimensions(layout);
    int guest = corners == layout.size() ? 0 : 1;
    int guestCrosses = layout.mostPerNode() == 1 ? guest : 0;
    double halves = 1 - 1.0 / corners;
    double farHalves = ((1 << far) - 1.0) / corners;
    return new Cost(
        Latency.of(2 * (dimensions + guest), 2 * (far + guestCrosses)),
        2 * (dimensions + guest),
        2 * halves + guest,
        2 * farHalves * layout.mostPerNode() + guestCrosses,
        halves * (3 + pass(2, 1)) + guest * 3.5,
        Flow.PAIRS);
  }
}
