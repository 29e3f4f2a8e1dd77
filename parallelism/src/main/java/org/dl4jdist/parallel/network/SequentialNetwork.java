package org.dl4jdist.parallel.network;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.api.Updater;
import org.deeplearning4j.nn.conf.BackpropType;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/** A MultiLayerNetwork. */
final class SequentialNetwork extends StockNetwork<MultiLayerNetwork> {
  private static final String INPUT = "<input>";

  SequentialNetwork(MultiLayerNetwork network) {
    super(network, structureOf(network));
  }

  private static Structure structureOf(MultiLayerNetwork network) {
    Claim.requireUnclaimed(network);
    MultiLayerConfiguration configuration = network.getLayerWiseConfigurations();
    DataType type = configuration.getDataType();
    int count = configuration.getConfs().size();
    List<Blueprint> blueprints = new ArrayList<>();
    Set<String> names = new HashSet<>(Set.of(INPUT));
    String previous = INPUT;
    for (int i = 0; i < count; i++) {
      NeuralNetConfiguration layer = configuration.getConf(i);
      layer.getLayer().setDataType(type);
      String name = Objects.requireNonNullElse(layer.getLayer().getLayerName(), "layer" + i);
      if (!names.add(name)) {
        name += "#" + i;
      }
      boolean frozen =
          network.isInitCalled()
              && network.getLayer(i) instanceof org.deeplearning4j.nn.layers.FrozenLayer;
      blueprints.add(
          new LayerBlueprint(
              name,
              Integer.toString(i),
              i,
              List.of(previous),
              layer,
              configuration.getInputPreProcess(i),
              type,
              frozen,
              i == count - 1 ? 0 : -1,
              false));
      previous = name;
    }
    boolean truncated = configuration.getBackpropType() == BackpropType.TruncatedBPTT;
    return new Structure(
        new Rules(
            type,
            network.conf().getSeed(),
            network.conf().isMiniBatch(),
            truncated ? configuration.getTbpttFwdLength() : 0),
        List.of(INPUT),
        blueprints,
        List.of(previous),
        network.isInitCalled() ? network.params() : null);
  }

  @Override
  public boolean isInitialized() {
    return model().isInitCalled();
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
    model().setIterationCount(iteration);
    model().setEpochCount(epoch);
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
    model().setInput(batch.feature(0));
    model().setLabels(Objects.requireNonNullElse(batch.label(0), batch.feature(0)));
    model().setLastEtlTime(inputMillis);
  }

  @Override
  void showActivations(TrainingListener listener, Map<String, INDArray> activations) {
    listener.onForwardPass(model(), List.copyOf(activations.values()));
  }

  @Override
  public Network<MultiLayerNetwork> blankCopy() {
    MultiLayerConfiguration configuration = model().getLayerWiseConfigurations().clone();
    for (int i = 0; i < configuration.getConfs().size(); i++) {
      configuration.getConf(i).setLayer(independentLayer(graph().nodes().get(i)));
    }
    return blank(new SequentialNetwork(new MultiLayerNetwork(configuration)));
  }
}
