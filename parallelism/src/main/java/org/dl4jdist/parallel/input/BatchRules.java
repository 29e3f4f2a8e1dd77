package org.dl4jdist.parallel.input;

import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.layers.samediff.SameDiffOutputLayer;
import org.deeplearning4j.nn.conf.ocnn.OCNNOutputLayer;
import org.dl4jdist.group.ArrayLayout;
import org.dl4jdist.parallel.network.Batch;
import org.dl4jdist.parallel.network.UnitGraph;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * What a batch must be like for a network. Checking before a step starts leaves the ranks usable.
 *
 * @param divided whether batches are cut into shares or micro-batches
 * @param truncated whether training cuts time series into segments
 */
public record BatchRules(UnitGraph graph, boolean divided, boolean truncated) {
  /** What a batch is read for. */
  public enum Purpose {
    FIT,
    OUTPUT,
    EVALUATE
  }

  void check(Batch batch, Purpose purpose) {
    long given = batch.features().stream().filter(Objects::nonNull).count();
    if (given != graph.inputs().size() || batch.features().size() != given) {
      throw new IllegalArgumentException(
          "The network has "
              + graph.inputs().size()
              + " inputs, but the batch has "
              + given
              + " arrays of features");
    }
    if (purpose == Purpose.FIT) {
      checkLabels(batch);
    }
    for (INDArray array : batch.arrays()) {
      if (ArrayLayout.isReleased(array)) {
        throw new IllegalArgumentException(
            "The batch has an array that has been closed, or whose workspace has. To keep an array"
                + " beyond its workspace, call detach().");
      }
      if (array.isEmpty()
          || (divided && (array.rank() == 0 || array.size(0) != batch.examples()))) {
        throw new IllegalArgumentException(
            String.format(
                "The batch has %d examples, but one of its arrays has shape %s. Features, labels"
                    + " and masks all need the examples on their first dimension.",
                batch.examples(), Arrays.toString(array.shape())));
      }
    }
    if (truncated && purpose == Purpose.FIT) {
      checkTimeSeries(batch);
    }
  }

  private void checkLabels(Batch batch) {
    List<String> outputs = graph.outputs();
    // A unit that is no layer, such as a SameDiff graph, says for itself which labels it reads.
    if (batch.labels().size() > outputs.size() && graph.node(outputs.get(0)).layer() != null) {
      throw new IllegalArgumentException(
          "The network has "
              + outputs.size()
              + " outputs, but the batch has "
              + batch.labels().size()
              + " arrays of labels");
    }
    for (int i = 0; i < outputs.size(); i++) {
      if (batch.label(i) == null && needsLabels(graph.node(outputs.get(i)).layer())) {
        throw new IllegalArgumentException("The batch has no labels for '" + outputs.get(i) + "'");
      }
    }
  }

  private static boolean needsLabels(@Nullable Layer layer) {
    if (layer instanceof SameDiffOutputLayer user) {
      return user.labelsRequired();
    }
    return layer != null && !(layer instanceof OCNNOutputLayer);
  }

  private static void checkTimeSeries(Batch batch) {
    long steps = batch.timeSteps();
    if (steps == 0 || batch.arrays().stream().anyMatch(a -> a.rank() == 3 && a.size(2) != steps)) {
      throw new IllegalArgumentException(
          "Truncated backpropagation needs time series of one length, shaped [examples, size,"
              + " time], but the batch has "
              + batch.arrays().stream().map(a -> Arrays.toString(a.shape())).toList());
    }
  }
}
