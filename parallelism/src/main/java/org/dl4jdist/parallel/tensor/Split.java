package org.dl4jdist.parallel.tensor;

/** How a layer's matrix, inputs by outputs, is divided among the tensor ranks. */
public enum Split {
  /** By outputs: a dense layer's units, an output's classes, a block's heads or hidden units. */
  COLUMN,
  /** By inputs: a dense or output layer's features, or an embedding's vocabulary. */
  ROW,
  /** Not at all: every rank computes the whole layer. */
  REPLICATE
}
