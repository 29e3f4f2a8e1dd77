package org.dl4jdist.testing;

import static org.dl4jdist.testing.TestData.set;
import static org.dl4jdist.testing.TestModels.adam;
import static org.dl4jdist.testing.TestModels.base;
import static org.dl4jdist.testing.TestModels.dense;
import static org.dl4jdist.testing.TestModels.regression;
import static org.dl4jdist.testing.TestModels.rnnSoftmax;
import static org.dl4jdist.testing.TestModels.sgd;
import static org.dl4jdist.testing.TestModels.softmax;

import java.util.List;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.conf.BackpropType;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration.GraphBuilder;
import org.deeplearning4j.nn.conf.ConvolutionMode;
import org.deeplearning4j.nn.conf.graph.AttentionVertex;
import org.deeplearning4j.nn.conf.graph.ElementWiseVertex;
import org.deeplearning4j.nn.conf.graph.L2NormalizeVertex;
import org.deeplearning4j.nn.conf.graph.L2Vertex;
import org.deeplearning4j.nn.conf.graph.MergeVertex;
import org.deeplearning4j.nn.conf.graph.PoolHelperVertex;
import org.deeplearning4j.nn.conf.graph.PreprocessorVertex;
import org.deeplearning4j.nn.conf.graph.ReshapeVertex;
import org.deeplearning4j.nn.conf.graph.ScaleVertex;
import org.deeplearning4j.nn.conf.graph.ShiftVertex;
import org.deeplearning4j.nn.conf.graph.StackVertex;
import org.deeplearning4j.nn.conf.graph.SubsetVertex;
import org.deeplearning4j.nn.conf.graph.UnstackVertex;
import org.deeplearning4j.nn.conf.graph.rnn.DuplicateToTimeSeriesVertex;
import org.deeplearning4j.nn.conf.graph.rnn.LastTimeStepVertex;
import org.deeplearning4j.nn.conf.graph.rnn.ReverseTimeSeriesVertex;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.ActivationLayer;
import org.deeplearning4j.nn.conf.layers.BatchNormalization;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.GlobalPoolingLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.conf.layers.PoolingType;
import org.deeplearning4j.nn.conf.preprocessor.CnnToFeedForwardPreProcessor;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.transferlearning.FineTuneConfiguration;
import org.deeplearning4j.nn.transferlearning.TransferLearning;
import org.dl4jdist.testing.TestModel.Trait;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.learning.config.IUpdater;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** ComputationGraphs, which between them have every vertex. */
final class GraphModels {
  private static final InputType FIVE = InputType.feedForward(5);

  private GraphModels() {}

  static List<TestModel> all() {
    return List.of(
        TestModel.of(
            "graph with skip edges",
            GraphModels::residual,
            data -> set(data.normal(5), data.oneHot(3)),
            Trait.GRAPH),
        TestModel.of(
            "two inputs and two outputs",
            GraphModels::twoHeads,
            data ->
                set(
                    new INDArray[] {data.normal(5), data.normal(3)},
                    data.oneHot(3),
                    data.normal(2)),
            Trait.GRAPH),
        TestModel.of(
            "stacked twins and their distance",
            GraphModels::twins,
            data -> set(new INDArray[] {data.normal(5), data.normal(5)}, data.normal(1)),
            Trait.GRAPH),
        TestModel.of(
            "sequence to sequence",
            GraphModels::encoderDecoder,
            SequenceModels::tagged,
            Trait.GRAPH),
        TestModel.of(
                "graph with truncated BPTT",
                GraphModels::truncated,
                SequenceModels::tagged,
                Trait.GRAPH,
                Trait.TRUNCATED)
            .withSteps(10),
        TestModel.of(
            "residual convolutions with BatchNorm",
            GraphModels::residualCnn,
            data -> set(data.normal(2, 4, 4), data.oneHot(3)),
            Trait.GRAPH,
            Trait.BATCH_NORM),
        TestModel.of(
            "graph with a frozen branch",
            GraphModels::transferred,
            data -> set(data.normal(5), data.oneHot(3)),
            Trait.GRAPH,
            Trait.FROZEN),
        TestModel.of(
            "attention vertex",
            GraphModels::attention,
            data -> set(data.normal(3, 4), data.oneHot(3)),
            Trait.GRAPH,
            Trait.SLOW));
  }

  private static GraphBuilder graph(DataType type, IUpdater updater, String... inputs) {
    return base(type, updater).graphBuilder().addInputs(inputs);
  }

  private static ComputationGraph residual(DataType type) {
    // The layers are declared out of order, which changes the order of their initial values.
    return new ComputationGraph(
        graph(type, adam(), "in")
            .addLayer("out", softmax(3), "both")
            .addLayer("b", dense(6), "a")
            .addLayer("a", dense(6), "in")
            .addVertex("sum", new ElementWiseVertex(ElementWiseVertex.Op.Add), "a", "b")
            .addLayer("c", dense(6), "sum")
            .addVertex("product", new ElementWiseVertex(ElementWiseVertex.Op.Product), "c", "a")
            .addVertex("both", new MergeVertex(), "product", "sum")
            .setOutputs("out")
            .setInputTypes(FIVE)
            .build());
  }

  private static Model twoHeads(DataType type) {
    return new ComputationGraph(
        base(type, sgd())
            .l2(0.02)
            .graphBuilder()
            .addInputs("left", "right")
            .addLayer("a", dense(4), "left")
            .addLayer("b", dense(4), "right")
            .addLayer("joint", dense(6), "a", "b")
            .addVertex("part", new SubsetVertex(1, 4), "joint")
            .addVertex("scaled", new ScaleVertex(1.5), "part")
            .addVertex("shifted", new ShiftVertex(0.2), "scaled")
            .addLayer("class", softmax(3), "joint")
            .addLayer("value", regression(2), "shifted")
            .setOutputs("class", "value")
            .setInputTypes(FIVE, InputType.feedForward(3))
            .build());
  }

  private static Model twins(DataType type) {
    return new ComputationGraph(
        graph(type, adam(), "left", "right")
            .addVertex("stack", new StackVertex(), "left", "right")
            .addLayer("shared", new DenseLayer.Builder().nIn(5).nOut(4).build(), "stack")
            .addVertex("unit", new L2NormalizeVertex(), "shared")
            .addVertex("first", new UnstackVertex(0, 2), "unit")
            .addVertex("second", new UnstackVertex(1, 2), "unit")
            .addVertex("distance", new L2Vertex(), "first", "second")
            .addLayer(
                "out",
                new OutputLayer.Builder(LossFunction.MSE)
                    .activation(Activation.IDENTITY)
                    .nIn(1)
                    .nOut(1)
                    .build(),
                "distance")
            .setOutputs("out")
            .build());
  }

  private static Model encoderDecoder(DataType type) {
    return new ComputationGraph(
        graph(type, adam(), "in")
            .addVertex("reversed", new ReverseTimeSeriesVertex("in"), "in")
            .addLayer("encoder", SequenceModels.simple(4), "reversed")
            .addVertex("thought", new LastTimeStepVertex("in"), "encoder")
            .addVertex("repeated", new DuplicateToTimeSeriesVertex("in"), "thought")
            .addLayer("decoder", SequenceModels.simple(3), "repeated")
            .addLayer("out", rnnSoftmax(3), "decoder")
            .setOutputs("out")
            .setInputTypes(InputType.recurrent(3))
            .build());
  }

  private static Model truncated(DataType type) {
    return new ComputationGraph(
        graph(type, sgd(), "in")
            .addLayer("memory", SequenceModels.lstm(3), "in")
            .addLayer("out", rnnSoftmax(3), "memory", "in")
            .setOutputs("out")
            .setInputTypes(InputType.recurrent(3))
            .backpropType(BackpropType.TruncatedBPTT)
            .tBPTTLength(2)
            .build());
  }

  private static Model residualCnn(DataType type) {
    return new ComputationGraph(
        base(type, sgd())
            .convolutionMode(ConvolutionMode.Same)
            .graphBuilder()
            .addInputs("in")
            .addLayer("a", new ConvolutionLayer.Builder(3, 3).nIn(2).nOut(2).build(), "in")
            .addLayer("norm", new BatchNormalization.Builder().nOut(2).build(), "a")
            .addLayer("relu", new ActivationLayer(Activation.SOFTPLUS), "norm")
            .addVertex(
                "sum", new ElementWiseVertex(ElementWiseVertex.Op.Average), "relu", "norm", "in")
            .addVertex("inner", new PoolHelperVertex(), "sum")
            .addVertex(
                "flat", new PreprocessorVertex(new CnnToFeedForwardPreProcessor(3, 3, 2)), "inner")
            .addVertex("same", new ReshapeVertex(-1, 18), "flat")
            .addLayer(
                "out",
                new OutputLayer.Builder().activation(Activation.SOFTMAX).nIn(18).nOut(3).build(),
                "same")
            .setOutputs("out")
            .build());
  }

  private static Model transferred(DataType type) {
    ComputationGraph original = residual(type);
    original.init();
    return new TransferLearning.GraphBuilder(original)
        .fineTuneConfiguration(new FineTuneConfiguration.Builder().seed(7).updater(adam()).build())
        .setFeatureExtractor("sum")
        .build()
        .convertDataType(type);
  }

  private static Model attention(DataType type) {
    AttentionVertex attention =
        new AttentionVertex.Builder()
            .nInQueries(4)
            .nInKeys(4)
            .nInValues(4)
            .nOut(4)
            .nHeads(2)
            .projectInput(true)
            .build();
    return new ComputationGraph(
        graph(type, sgd(), "in")
            .addLayer("series", SequenceModels.simple(4), "in")
            .addVertex("attention", attention, "series", "series", "series")
            .addLayer("pool", new GlobalPoolingLayer(PoolingType.AVG), "attention")
            .addLayer("out", softmax(3), "pool")
            .setOutputs("out")
            .setInputTypes(InputType.recurrent(3))
            .build());
  }
}
