package org.dl4jdist.collectives.algorithm;

import org.dl4jdist.collectives.Operation;

/** What each {@link Algorithm} provides: its steps and its cost, for two ranks or more. */
interface Recipe {
  /** Returns whether this can run the operation; {@code uneven} if the parts differ in length. */
  boolean supports(Operation operation, Layout layout, boolean uneven);

  /** Returns how many chunks one lane cuts its share of a part into. */
  default int chunksPerPart(Operation operation, Layout layout) {
    return 1;
  }

  /** Returns the most chunks that one message holds. */
  default int chunksPerSlot(Operation operation, Layout layout) {
    return 1;
  }

  /** Writes one rank's steps in one lane. */
  void write(Lane lane);

  /** Returns the closed-form cost. */
  Cost cost(Operation operation, Layout layout);
}
