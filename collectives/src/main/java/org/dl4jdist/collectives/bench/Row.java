package org.dl4jdist.collectives.bench;

import java.util.OptionalLong;

/** The results at one size. */
record Row(Shape shape, long count, Result outOfPlace, Result inPlace) {
  /**
   * One half of a row.
   *
   * @param wrong the wrong elements on all ranks together, if they were counted
   */
  record Result(double micros, OptionalLong wrong) {}

  long size() {
    return count * shape.parts() * shape.type().bytes();
  }

  String reduction() {
    return shape.operation().reduces() ? Names.of(shape.reduction()) : "none";
  }

  /** Returns gigabytes a second. */
  double algorithmBandwidth(Result result) {
    return size() / Math.max(result.micros(), Double.MIN_NORMAL) / 1000;
  }

  double busBandwidth(Result result) {
    return algorithmBandwidth(result) * shape.busFactor();
  }

  long wrong() {
    return outOfPlace.wrong().orElse(0) + inPlace.wrong().orElse(0);
  }
}
