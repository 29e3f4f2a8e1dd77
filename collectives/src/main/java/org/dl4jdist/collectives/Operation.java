package org.dl4jdist.collectives;

import java.util.Locale;

/** What a {@link Call} does. The ordinals travel in call signatures, so new ones go at the end. */
public enum Operation {
  ALL_REDUCE,
  BROADCAST,
  REDUCE,
  ALL_GATHER,
  REDUCE_SCATTER,
  GATHER,
  SCATTER,
  ALL_TO_ALL,
  BARRIER,
  SEND,
  RECEIVE;

  /** Returns whether values are combined with a {@link ReduceOp}. */
  public boolean reduces() {
    return this == ALL_REDUCE || this == REDUCE || this == REDUCE_SCATTER;
  }

  /** Returns whether one rank, the root, has a part unlike the others'. */
  public boolean hasRoot() {
    return this == BROADCAST || this == REDUCE || this == GATHER || this == SCATTER;
  }

  /** Returns whether only two ranks take part. */
  public boolean isPointToPoint() {
    return this == SEND || this == RECEIVE;
  }

  /** Returns whether the input is one part for each rank, one after another. */
  public boolean partsInput() {
    return this == REDUCE_SCATTER || this == SCATTER || this == ALL_TO_ALL;
  }

  /** Returns whether the output is one part from each rank, one after another. */
  public boolean partsOutput() {
    return this == ALL_GATHER || this == GATHER || this == ALL_TO_ALL;
  }

  /** Returns the name used in messages and on the command line, such as {@code all_reduce}. */
  public String label() {
    return name().toLowerCase(Locale.ROOT);
  }
}
