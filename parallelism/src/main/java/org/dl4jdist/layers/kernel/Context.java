package org.dl4jdist.layers.kernel;

import org.deeplearning4j.exception.DL4JInvalidInputException;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * What a pass knows besides its input.
 *
 * @param layer the layer's name, for messages
 * @param type the network's data type
 * @param mask which rows are live, or null if all are
 * @param labels makes an output layer give an array that sums to its loss, in place of predictions
 * @param steps how many consecutive rows belong to one example
 */
public record Context(
    String layer,
    DataType type,
    boolean training,
    int iteration,
    int epoch,
    @Nullable INDArray mask,
    @Nullable INDArray labels,
    int steps) {

  Context inRows(@Nullable INDArray rowMask, @Nullable INDArray rowLabels, int rowsPerExample) {
    return new Context(layer, type, training, iteration, epoch, rowMask, rowLabels, rowsPerExample);
  }

  /** Returns the error for input that the layer cannot take. */
  DL4JInvalidInputException refuse(String reason) {
    return new DL4JInvalidInputException("Layer '" + layer + "' " + reason);
  }
}
