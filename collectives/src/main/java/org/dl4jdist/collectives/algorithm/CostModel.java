package org.dl4jdist.collectives.algorithm;

import java.util.List;
import org.dl4jdist.collectives.algorithm.Cost.Flow;

/** Turns an algorithm's cost into microseconds on one kind of hardware. */
interface CostModel {
  /**
   * A call as one candidate would run it.
   *
   * @param bytes the length of the larger array
   * @param message the bytes that the largest step moves in all rounds together, with one channel
   */
  record Load(Cost cost, double bytes, double message, Protocol protocol, int channels) {
    double rounds(double slotBytes) {
      return Math.max(1, Math.ceil(message / channels / slotBytes));
    }

    boolean isPipelined() {
      return cost.flow() == Flow.PIPELINE || cost.flow() == Flow.BRANCHES;
    }

    /** Returns the time for which a pipeline's far end idles, given each hop's bandwidth. */
    double fill(double slotBytes, double bytesPerMicro) {
      double slice = Math.min(message / channels, slotBytes);
      return isPipelined() ? (cost.latency().hops() - 1) * slice / bytesPerMicro : 0;
    }
  }

  List<Protocol> protocols();

  /** Returns the numbers of channels that are worth trying, in rising order. */
  List<Integer> channels();

  double micros(Load load);
}
