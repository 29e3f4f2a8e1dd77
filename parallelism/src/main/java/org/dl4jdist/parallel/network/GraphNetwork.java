package org.dl4jdist.parallel.network;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.api.Updater;
import org.deeplearning4j.nn.conf.BackpropType;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration;
import org.deeplearning4j.nn.conf.graph.GraphVertex;
import org.deeplearning4j.nn.conf.graph.LayerVertex;
import org.deeplearning4j.nn.conf.layers.samediff.SameDiffVertex;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.graph.util.GraphIndices;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.dl4jdist.parallel.network.UnitGraph.Node;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/** A ComputationGraph. */
final class GraphNetwork extends StockNetwork<ComputationGraph> {
  GraphNetwork(ComputationGraph network) {
    super(network, structureOf(network));
  }

  private static Structure structureOf(ComputationGraph network) {
    Claim.requireUnclaimed(network);
    ComputationGraphConfiguration configuration = network.getConfiguration();
    GraphIndices indices = network.calculateIndices();
    List<Blueprint> blueprints = new ArrayList<>();
    for (int index : indices.getTopologicalSortOrder()) {
      String name = Objects.requireNonNull(indices.getIdxToName().get(index));
      if (!configuration.getNetworkInputs().contains(name)) {
        blueprints.add(blueprintOf(network, name, index));
      }
    }
    boolean truncated = configuration.getBackpropType() == BackpropType.TruncatedBPTT;
    return new Structure(
        new Rules(
            configuration.getDataType(),
            network.conf().getSeed(),
            network.conf().isMiniBatch(),
            truncated ? configuration.getTbpttFwdLength() : 0),
        List.copyOf(configuration.getNetworkInputs()),
        blueprints,
        List.copyOf(configuration.getNetworkOutputs()),
        network.getVertices() == null ? null : network.params());
  }

  private static Blueprint blueprintOf(ComputationGraph network, String name, int index) {
    ComputationGraphConfiguration configuration = network.getConfiguration();
    GraphVertex vertex = Objects.requireNonNull(configuration.getVertices().get(name));
    vertex.setDataType(configuration.getDataType());
    List<String> inputs = List.copyOf(configuration.getVertexInputs().get(name));
    if (!(vertex instanceof LayerVertex layer)) {
      return new VertexBlueprint(name, index, inputs, vertex, configuration);
    }
    boolean frozen =
        network.getVertices() != null
            && network.getLayer(name) instanceof org.deeplearning4j.nn.layers.FrozenLayer;
    return new LayerBlueprint(
        name,
        name,
        index,
        inputs,
        layer.getLayerConf(),
        layer.getPreProcessor(),
        configuration.getDataType(),
        frozen,
        configuration.getNetworkOutputs().indexOf(name),
        true);
  }

  @Override
  List<Blueprint> initialOrder(List<Blueprint> flatOrder) {
    Map<String, Integer> indices = model().calculateIndices().getNameToIdx();
    return flatOrder.stream()
        .sorted(Comparator.comparing(blueprint -> indices.getOrDefault(blueprint.name(), 0)))
        .toList();
  }

  @Override
  public boolean isInitialized() {
    return model().getVertices() != null;
  }

  @Override
  public boolean hasUpdaterState() {
    return isInitialized() && model().getUpdater(false) != null;
  }

  @Override
  void initialize(@Nullable INDArray flat) {
    model().init(flat, false);
  }

  @Override
  Updater updater() {
    return model().getUpdater();
  }

  @Override
  public int iteration() {
    return model().getIterationCount();
  }

  @Override
  public int epoch() {
    return model().getEpochCount();
  }

  @Override
  void storeCounters(int iteration, int epoch) {
    model().getConfiguration().setIterationCount(iteration);
    model().getConfiguration().setEpochCount(epoch);
  }

  @Override
  void storeScore(double score) {
    model().setScore(score);
  }

  @Override
  Layer[] layers() {
    return model().getLayers();
  }

  @Override
  Collection<TrainingListener> ownListeners() {
    return model().getListeners();
  }

  @Override
  void show(Batch batch, long inputMillis) {
    INDArray[] inputs = new INDArray[graph().inputs().size()];
    Arrays.setAll(inputs, i -> batch.feature(i < batch.features().size() ? i : 0));
    INDArray[] labels = new INDArray[graph().outputs().size()];
    Arrays.setAll(labels, batch::label);
    model().setInputs(inputs);
    model().setLabels(labels);
    model().setLastEtlTime(inputMillis);
  }

  @Override
  void showActivations(TrainingListener listener, Map<String, INDArray> activations) {
    listener.onForwardPass(model(), activations);
  }

  @Override
  public Network<ComputationGraph> blankCopy() {
    ComputationGraphConfiguration original = model().getConfiguration();
    ComputationGraphConfiguration configuration = original.clone();
    configuration.setTopologicalOrder(original.getTopologicalOrder());
    configuration.setTopologicalOrderStr(original.getTopologicalOrderStr());
    for (Node node : graph().nodes()) {
      if (configuration.getVertices().get(node.name()) instanceof LayerVertex vertex) {
        vertex.getLayerConf().setLayer(independentLayer(node));
      } else if (original.getVertices().get(node.name()) instanceof SameDiffVertex vertex) {
        // Its clone loses the updater and the regularization.
        configuration.getVertices().put(node.name(), vertex);
      }
    }
    return blank(new GraphNetwork(new ComputationGraph(configuration)));
  }
}
