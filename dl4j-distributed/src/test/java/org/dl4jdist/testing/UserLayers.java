package org.dl4jdist.testing;

import java.util.Map;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.samediff.SDLayerParams;
import org.deeplearning4j.nn.conf.layers.samediff.SameDiffLayer;
import org.deeplearning4j.nn.conf.layers.samediff.SameDiffOutputLayer;
import org.deeplearning4j.nn.weights.WeightInit;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Layers as a user would write them, on SameDiff. */
@SuppressWarnings("serial")
final class UserLayers {
  private UserLayers() {}

  /** A dense layer with tanh. */
  static final class Affine extends SameDiffLayer {
    private final int inputs;
    private final int outputs;

    Affine(int inputs, int outputs) {
      this.inputs = inputs;
      this.outputs = outputs;
    }

    @Override
    public SDVariable defineLayer(
        SameDiff graph, SDVariable input, Map<String, SDVariable> parameters, SDVariable mask) {
      return graph.math().tanh(input.mmul(parameters.get("W")).add(parameters.get("b")));
    }

    @Override
    public void defineParameters(SDLayerParams parameters) {
      parameters.clear();
      parameters.addWeightParam("W", inputs, outputs);
      parameters.addBiasParam("b", 1, outputs);
    }

    @Override
    public void initializeParameters(Map<String, INDArray> parameters) {
      initWeights(inputs, outputs, WeightInit.XAVIER, parameters.get("W"));
      parameters.get("b").assign(0);
    }

    @Override
    public InputType getOutputType(int index, InputType input) {
      return InputType.feedForward(outputs);
    }
  }

  /** Squared errors, as their sum or their mean. */
  static final class Loss extends SameDiffOutputLayer {
    private final boolean mean;

    Loss(boolean mean) {
      this.mean = mean;
    }

    @Override
    public SDVariable defineLayer(
        SameDiff graph, SDVariable input, SDVariable labels, Map<String, SDVariable> parameters) {
      SDVariable errors = graph.math().square(input.sub(labels));
      return mean ? errors.mean() : errors.sum();
    }

    @Override
    public String activationsVertexName() {
      return "input";
    }

    @Override
    public void defineParameters(SDLayerParams parameters) {}

    @Override
    public void initializeParameters(Map<String, INDArray> parameters) {}

    @Override
    public InputType getOutputType(int index, InputType input) {
      return input;
    }
  }
}
