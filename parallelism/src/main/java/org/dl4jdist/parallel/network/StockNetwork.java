package org.dl4jdist.parallel.network;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.api.Updater;
import org.deeplearning4j.nn.conf.layers.BaseLayer;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.layers.samediff.SameDiffOutputLayer;
import org.deeplearning4j.nn.conf.weightnoise.IWeightNoise;
import org.deeplearning4j.nn.gradient.DefaultGradient;
import org.deeplearning4j.nn.gradient.Gradient;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.deeplearning4j.util.ModelSerializer;
import org.dl4jdist.parallel.network.UnitGraph.Node;
import org.dl4jdist.parallel.optimizer.UpdaterState;
import org.dl4jdist.parallel.shard.Holding;
import org.dl4jdist.parallel.shard.Parameter;
import org.dl4jdist.parallel.shard.ShardData;
import org.dl4jdist.parallel.shard.Vectors;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.api.preprocessor.Normalizer;
import org.nd4j.linalg.factory.Nd4j;

/** What MultiLayerNetwork and ComputationGraph have in common. */
abstract class StockNetwork<M extends Model> implements Network<M> {
  /** What differs between processes in the text of an object that has no {@code toString}. */
  private static final Pattern ADDRESS = Pattern.compile("@[0-9a-f]{1,8}\\b|\\$\\$Lambda[$\\w/]*");

  private final M model;
  private final Rules rules;
  private final List<Blueprint> blueprints;
  private final UnitGraph graph;
  private final List<Parameter> parameters;
  private final Set<String> scoredLayers = new HashSet<>();
  private @Nullable Claim claim;
  private @Nullable Updater viewedUpdater;
  private List<Holding> holdings = List.of();

  /**
   * A network's shape.
   *
   * @param blueprints in the order of the flat parameters
   * @param parameters the network's own, if it is initialised
   */
  record Structure(
      Rules rules,
      List<String> inputs,
      List<Blueprint> blueprints,
      List<String> outputs,
      @Nullable INDArray parameters) {}

  StockNetwork(M model, Structure structure) {
    Exactness.requirePlainDescent(model.conf());
    this.model = model;
    rules = structure.rules;
    blueprints = structure.blueprints;
    INDArray own = structure.parameters;
    INDArray memory = own == null ? roomForOneUnit() : own;
    List<Node> nodes = new ArrayList<>();
    for (Blueprint blueprint : blueprints) {
      long length = blueprint.length();
      nodes.add(
          blueprint.node(
              length == 0 ? List.of() : blueprint.slots(Vectors.range(memory, 0, length))));
      if (blueprint.scoresRegularization()) {
        scoredLayers.add(blueprint.prefix());
      }
    }
    if (own == null) {
      free(memory);
    }
    graph = new UnitGraph(structure.inputs, List.copyOf(nodes), structure.outputs);
    parameters =
        graph.units().stream().flatMap(unit -> unit.slots().stream()).map(Slot::parameter).toList();
  }

  /** Calls the network's {@code init}, over the given parameters or with new values. */
  abstract void initialize(@Nullable INDArray flat);

  /** Returns the network's updater, making it if need be. */
  abstract Updater updater();

  abstract void storeCounters(int iteration, int epoch);

  abstract void storeScore(double score);

  /** Returns the live layers of an initialised network. */
  abstract org.deeplearning4j.nn.api.Layer[] layers();

  abstract Collection<TrainingListener> ownListeners();

  /** Puts a batch where listeners look for it. */
  abstract void show(Batch batch, long inputMillis);

  abstract void showActivations(TrainingListener listener, Map<String, INDArray> activations);

  /** Returns the blueprints, in the order of the graph's nodes. */
  final List<Blueprint> blueprints() {
    return blueprints;
  }

  /** Returns the blueprints in the order in which {@code init} draws their values. */
  List<Blueprint> initialOrder(List<Blueprint> flatOrder) {
    return flatOrder;
  }

  @Override
  public final M model() {
    return model;
  }

  @Override
  public final Rules rules() {
    return rules;
  }

  @Override
  public final UnitGraph graph() {
    return graph;
  }

  @Override
  public final List<Parameter> parameters() {
    return parameters;
  }

  @Override
  public final Map<String, String> description() {
    Map<String, String> description = new LinkedHashMap<>();
    for (Blueprint blueprint : blueprints) {
      description.put(blueprint.name(), ADDRESS.matcher(blueprint.description()).replaceAll(""));
    }
    return description;
  }

  @Override
  public final void initialValues(long seed, Consumer<ShardData> receiver) {
    Nd4j.getRandom().setSeed(seed);
    INDArray memory = roomForOneUnit();
    for (Blueprint blueprint : initialOrder(blueprints)) {
      if (blueprint.length() > 0) {
        INDArray flat = Vectors.range(memory, 0, blueprint.length()).assign(0);
        blueprint.instantiate(flat, true);
        graph.node(blueprint.name()).unit().split(flat).forEach(receiver);
      }
    }
    free(memory);
  }

  private INDArray roomForOneUnit() {
    long largest = blueprints.stream().mapToLong(Blueprint::length).max().orElse(0);
    return Vectors.zeros(rules.type(), largest);
  }

  private static void free(INDArray memory) {
    if (!memory.isEmpty()) {
      memory.close();
    }
  }

  @Override
  public final INDArray flatParameters() {
    if (!isInitialized()) {
      initialize(null);
    }
    return model.params();
  }

  @Override
  public final INDArray flatGradients() {
    if (parameters.isEmpty()) {
      return Vectors.zeros(rules.type(), 0);
    }
    // Making the updater makes the gradients.
    holdings();
    INDArray gradients = model.getGradientsViewArray();
    return gradients.reshape(gradients.length());
  }

  @Override
  @SuppressWarnings("ReferenceEquality") // Views belong to one updater object.
  public final List<Holding> holdings() {
    if (parameters.isEmpty()) {
      return holdings;
    }
    INDArray flat = flatParameters();
    Updater updater = Arena.outside(this::updater);
    if (updater != viewedUpdater) {
      if (!LayerConfigs.isStock(updater.getClass())) {
        throw new IllegalArgumentException(
            "The network's own Updater "
                + updater.getClass().getName()
                + " would never be called. Write it as an IUpdater, and set that on the layers.");
      }
      holdings = UpdaterState.ofFlat(parameters, flat, updater.getStateViewArray());
      viewedUpdater = updater;
    }
    return holdings;
  }

  @Override
  public final void constrain() {
    model.applyConstraints(iteration(), epoch());
  }

  @Override
  public final boolean scoresRegularizationOf(Parameter parameter) {
    return scoredLayers.contains(parameter.rule().layer());
  }

  @Override
  public final void setCounters(int iteration, int epoch) {
    storeCounters(iteration, epoch);
    if (isInitialized()) {
      for (var layer : layers()) {
        layer.setIterationCount(iteration);
        layer.setEpochCount(epoch);
      }
    }
  }

  @Override
  public final double setScore(double loss, double regularization, long examples) {
    // DL4J's SameDiff loss divides the regularization by the examples too.
    boolean divides = graph.node(graph.outputs().get(0)).layer() instanceof SameDiffOutputLayer;
    storeScore(loss + (divides ? regularization / examples : regularization));
    return model.score();
  }

  /** Makes the network's {@code gradient()} show its flat gradients, if it has them. */
  final void showGradients() {
    if (claim == null || claim.sharded() != Sharded.NOTHING) {
      return;
    }
    INDArray flat = flatGradients();
    Gradient gradient = new DefaultGradient(model.getGradientsViewArray());
    long start = 0;
    for (Parameter parameter : parameters) {
      INDArray vector = Vectors.range(flat, start, start + parameter.length());
      start += parameter.length();
      if (parameter.rule().role().isUpdated()) {
        gradient.setGradientFor(
            parameter.name(), vector.reshape(parameter.order(), parameter.shape()));
      }
    }
    Fields.set(model, "gradient", gradient);
  }

  @Override
  public final Listeners listeners() {
    return new StockListeners(this, this::ownListeners);
  }

  @Override
  public final Listeners listeners(Collection<TrainingListener> others) {
    return new StockListeners(this, () -> others);
  }

  @Override
  public final void claim(Sharded sharded) {
    claim = new Claim(model, sharded, blueprints, rules.type());
    if (sharded != Sharded.NOTHING) {
      holdings = List.of();
      viewedUpdater = null;
    }
  }

  @Override
  public final void release() {
    if (claim != null) {
      claim.release();
      claim = null;
    }
  }

  /**
   * Returns a copy of a node's layer whose learning rate can be set without changing this one's.
   */
  static Layer independentLayer(Node node) {
    Layer original = Objects.requireNonNull(node.layer());
    Layer copy = LayerConfigs.privateCopy(original, IWeightNoise::clone);
    if (copy instanceof BaseLayer base && base.getIUpdater() != null) {
      base.setIUpdater(base.getIUpdater().clone());
    }
    return copy;
  }

  /** Initialises a network of the same configuration with zeros, and gives it these counters. */
  final Network<M> blank(StockNetwork<M> copy) {
    long length = parameters.stream().mapToLong(Parameter::length).sum();
    copy.initialize(length == 0 ? null : Vectors.zeros(rules.type(), length).reshape(1, length));
    copy.setCounters(iteration(), epoch());
    return copy;
  }

  @Override
  public final void write(Path file, @Nullable Normalizer<?> normalizer) throws IOException {
    ModelSerializer.writeModel(model, file.toFile(), true);
    if (normalizer != null) {
      // The writeModel that takes a normalizer closes its stream twice, and throws.
      ModelSerializer.addNormalizerToModel(file.toFile(), normalizer);
    }
  }
}
