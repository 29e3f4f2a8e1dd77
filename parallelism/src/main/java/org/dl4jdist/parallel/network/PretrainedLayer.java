package org.dl4jdist.parallel.network;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.conf.layers.BasePretrainNetwork;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.dl4jdist.parallel.network.UnitGraph.Node;
import org.dl4jdist.parallel.optimizer.UpdaterState;
import org.dl4jdist.parallel.shard.Holding;
import org.dl4jdist.parallel.shard.Parameter;
import org.dl4jdist.parallel.shard.Shard;
import org.dl4jdist.parallel.shard.ShardData;
import org.dl4jdist.parallel.shard.UpdateRule;
import org.dl4jdist.parallel.shard.Vectors;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.api.preprocessor.Normalizer;
import org.nd4j.linalg.learning.config.NoOp;

/**
 * The network that pretraining one layer trains: what comes before the layer, frozen, and the layer
 * itself with its own loss. It has its own copy of those parameters, and, as in DL4J, its own
 * updater state and count of iterations.
 */
public final class PretrainedLayer implements Network<Model> {
  private final StockNetwork<?> whole;
  private final LayerBlueprint target;
  private final UnitGraph graph;
  private final INDArray flat;
  private final INDArray gradients;
  private final List<Holding> holdings = new ArrayList<>();

  /** Returns the names of the layers that can be pretrained, in order. */
  public static List<String> candidates(Network<?> network) {
    if (!(network instanceof StockNetwork<?> stock)) {
      return List.of();
    }
    return stock.blueprints().stream()
        .filter(
            b ->
                b instanceof LayerBlueprint layer
                    && !layer.stopsGradient()
                    && isPretrained(layer.layer()))
        .map(Blueprint::name)
        .toList();
  }

  private static boolean isPretrained(Layer layer) {
    return layer instanceof BasePretrainNetwork;
  }

  /** Describes the pretraining of one of the {@link #candidates}. */
  public PretrainedLayer(Network<?> network, String layer) {
    whole = (StockNetwork<?>) network;
    Set<String> needed = new HashSet<>(Set.of(layer));
    List<Node> nodes = new ArrayList<>();
    List<Blueprint> blueprints = whole.blueprints();
    target =
        (LayerBlueprint)
            blueprints.stream().filter(b -> b.name().equals(layer)).findFirst().orElseThrow();
    for (int i = blueprints.size() - 1; i >= 0; i--) {
      Node node = whole.graph().nodes().get(i);
      if (needed.contains(node.name())) {
        needed.addAll(node.inputs());
        nodes.add(0, node.name().equals(layer) ? trained(node) : frozen(blueprints.get(i), node));
      }
    }
    graph = new UnitGraph(whole.graph().inputs(), List.copyOf(nodes), List.of(layer));
    long length = graph.units().stream().mapToLong(Unit::length).sum();
    flat = Vectors.zeros(rules().type(), length);
    gradients = Vectors.zeros(rules().type(), length);
    long start = 0;
    for (Parameter parameter : parameters()) {
      INDArray values = Vectors.range(flat, start, start + parameter.length());
      holdings.add(UpdaterState.fresh(Shard.whole(parameter), values, true));
      start += parameter.length();
    }
  }

  private Node trained(Node node) {
    List<Slot> slots = withRules(node, rule -> rule.as(UpdateRule.Role.TRAINED));
    return new Node(new OwnLossUnit(target, slots), node.inputs(), null, node.preprocessor());
  }

  private static Node frozen(Blueprint blueprint, Node node) {
    List<Slot> slots =
        withRules(node, rule -> UpdateRule.of(rule.layer(), new NoOp()).as(UpdateRule.Role.FROZEN));
    return (blueprint instanceof LayerBlueprint layer ? layer.asFrozen() : blueprint).node(slots);
  }

  private static List<Slot> withRules(Node node, UnaryOperator<UpdateRule> change) {
    return node.unit().slots().stream()
        .map(Slot::parameter)
        .map(
            p ->
                Slot.whole(
                    new Parameter(
                        p.name(), p.bounds(), p.order(), p.type(), change.apply(p.rule()))))
        .toList();
  }

  /** A layer that is its own loss. */
  private static final class OwnLossUnit extends LayerUnit {
    OwnLossUnit(LayerBlueprint blueprint, List<Slot> slots) {
      super(blueprint, slots);
    }

    @Override
    @Nullable Activation forward(
        org.deeplearning4j.nn.api.Layer layer, List<Activation> inputs, Pass pass) {
      layer.setInput(pass.arena().copy(inputs.get(0).values()), pass.arena().forward());
      return null;
    }

    @Override
    Gradients backward(
        org.deeplearning4j.nn.api.Layer layer, @Nullable INDArray gradient, Pass pass) {
      enter(layer, pass);
      layer.computeGradientAndScore(pass.arena().backward());
      return new Gradients(
          List.of(), (layer.score() - layer.calcRegularizationScore(false)) * pass.weight());
    }
  }

  @Override
  public Model model() {
    return whole.model();
  }

  @Override
  public Rules rules() {
    return new Rules(target.type(), whole.rules().seed(), target.configuration().isMiniBatch(), 0);
  }

  @Override
  public UnitGraph graph() {
    return graph;
  }

  @Override
  public Map<String, String> description() {
    return whole.description();
  }

  @Override
  public boolean isInitialized() {
    return true;
  }

  @Override
  public boolean hasUpdaterState() {
    return true;
  }

  @Override
  public void initialValues(long seed, Consumer<ShardData> receiver) {
    holdings.forEach(holding -> receiver.accept(holding.tensors().get(0)));
  }

  @Override
  public INDArray flatParameters() {
    return flat;
  }

  @Override
  public INDArray flatGradients() {
    return gradients;
  }

  @Override
  public List<Holding> holdings() {
    return holdings;
  }

  @Override
  public void constrain() {
    if (target.layer().getConstraints() != null) {
      INDArray own = Vectors.range(flat, flat.length() - target.length(), flat.length());
      target.instantiate(target.layer(), own, false).applyConstraints(iteration(), epoch());
    }
  }

  @Override
  public int iteration() {
    return target.configuration().getIterationCount();
  }

  @Override
  public int epoch() {
    return target.configuration().getEpochCount();
  }

  @Override
  public void setCounters(int iteration, int epoch) {
    target.configuration().setIterationCount(iteration);
    target.configuration().setEpochCount(epoch);
  }

  @Override
  public double setScore(double loss, double regularization, long examples) {
    return whole.setScore(loss, regularization, examples);
  }

  @Override
  public Listeners listeners() {
    Listeners own = whole.listeners();
    return new Listeners() {
      @Override
      public boolean isEmpty() {
        return own.isEmpty();
      }

      @Override
      public void stepStarted(long examples, Batch known, long inputMillis) {
        own.stepStarted(examples, known, inputMillis);
      }

      @Override
      public void iterationDone() {
        whole
            .ownListeners()
            .forEach(listener -> listener.iterationDone(model(), iteration(), epoch()));
      }
    };
  }

  /** The whole network's claim covers this one. */
  @Override
  public void claim(Sharded sharded) {}

  @Override
  public void release() {}

  @Override
  public Network<Model> blankCopy() {
    return new PretrainedLayer(whole.blankCopy(), target.name());
  }

  @Override
  public void write(Path file, @Nullable Normalizer<?> normalizer) throws IOException {
    whole.write(file, normalizer);
  }
}
