package org.dl4jdist.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.optimize.api.BaseTrainingListener;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.api.MultiDataSet;

/** Plain DL4J in one process. Each result is computed once for all tests of a JVM. */
public final class Oracle {
  private static final Map<List<Object>, Outcome> KNOWN = new ConcurrentHashMap<>();
  private static final Pattern STATISTIC = Pattern.compile(".*_(mean|var|log10stdev)");

  private Oracle() {}

  public static Outcome of(TestModel model, DataType type) {
    return of(model, type, Double.POSITIVE_INFINITY);
  }

  /** Returns the result with the whole model's gradient clipped to a norm. */
  public static Outcome of(TestModel model, DataType type, double clip) {
    return KNOWN.computeIfAbsent(
        List.of(model.name(), type, clip), key -> train(model, type, clip));
  }

  /** Calls the network's own {@code fit}. */
  public static void fit(Model network, MultiDataSet batch) {
    if (network instanceof MultiLayerNetwork plain) {
      plain.fit(TestData.single(batch));
    } else {
      ((ComputationGraph) network).fit(batch);
    }
  }

  /** Returns the network's own first output. */
  public static INDArray output(Model network, MultiDataSet batch) {
    return network instanceof MultiLayerNetwork plain
        ? plain.output(batch.getFeatures(0), false, batch.getFeaturesMaskArray(0), null)
        : ((ComputationGraph) network)
            .output(false, batch.getFeatures(), batch.getFeaturesMaskArrays())[0];
  }

  private static Outcome train(TestModel model, DataType type, double clip) {
    Model network = model.build(type);
    Map<String, double[]> before = byLayer(network);
    if (Double.isFinite(clip)) {
      network.setListeners(clipping(clip));
    }
    double[] scores = new double[model.steps()];
    for (int step = 0; step < scores.length; step++) {
      fit(network, model.batch(step, type));
      scores[step] = network.score();
    }
    requireMoved(network, before);
    return Outcome.of(network, scores, output(network, model.batch(1, type)));
  }

  /** A layer that did not move would prove nothing. */
  private static void requireMoved(Model network, Map<String, double[]> before) {
    byLayer(network)
        .forEach(
            (layer, after) ->
                assertThat(Outcome.distance(after, before.get(layer)))
                    .as("the change of %s", layer)
                    .isGreaterThan(1e-6));
  }

  private static Map<String, double[]> byLayer(Model network) {
    var layers =
        network instanceof MultiLayerNetwork plain
            ? plain.getLayers()
            : ((ComputationGraph) network).getLayers();
    Map<String, double[]> values = new HashMap<>();
    for (var layer : layers) {
      if (layer.numParams() > 0 && !layer.getClass().getSimpleName().startsWith("Frozen")) {
        values.put(
            layer.getIndex() + " " + layer.getConfig().getLayerName(),
            Outcome.values(layer.params()));
      }
    }
    return values;
  }

  private static TrainingListener clipping(double clip) {
    return new BaseTrainingListener() {
      @Override
      public void onGradientCalculation(Model network) {
        List<INDArray> gradients =
            network.gradient().gradientForVariable().entrySet().stream()
                .filter(
                    entry ->
                        entry.getValue() != null && !STATISTIC.matcher(entry.getKey()).matches())
                .map(Map.Entry::getValue)
                .toList();
        double squares =
            gradients.stream().mapToDouble(g -> Math.pow(g.norm2Number().doubleValue(), 2)).sum();
        double norm = Math.sqrt(squares) / (network.conf().isMiniBatch() ? network.batchSize() : 1);
        gradients.forEach(gradient -> gradient.muli(Math.min(1, clip / norm)));
      }
    };
  }
}
