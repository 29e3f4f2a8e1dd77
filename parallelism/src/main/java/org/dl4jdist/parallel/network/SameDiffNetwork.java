package org.dl4jdist.parallel.network;

import java.io.IOException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.deeplearning4j.nn.conf.GradientNormalization;
import org.dl4jdist.parallel.network.UnitGraph.Node;
import org.dl4jdist.parallel.shard.Holding;
import org.dl4jdist.parallel.shard.Parameter;
import org.dl4jdist.parallel.shard.Peers;
import org.dl4jdist.parallel.shard.ShardData;
import org.dl4jdist.parallel.shard.UpdateRule;
import org.dl4jdist.parallel.shard.Vectors;
import org.jspecify.annotations.Nullable;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.TrainingConfig;
import org.nd4j.autodiff.samediff.VariableType;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.api.preprocessor.Normalizer;

/** A SameDiff graph with a training configuration. It is a single unit. */
public final class SameDiffNetwork implements Network<SameDiff> {
  static final String UNIT = "graph";

  private final SameDiff model;
  private final TrainingConfig config;
  private final DataType type;
  private final Unit unit;
  private final UnitGraph graph;
  private final SameDiffArrays arrays = new SameDiffArrays();
  private final SameDiffListeners.Guard guard = new SameDiffListeners.Guard();
  private @Nullable INDArray flat;
  private @Nullable List<Holding> holdings;
  private @Nullable Set<String> perExample;
  private @Nullable String selected;
  private Sharded sharded = Sharded.NOTHING;
  private double score;

  SameDiffNetwork(SameDiff model) {
    this.model = model;
    config = requireTrainable(model);
    if (!model.hasGradientFunction()) {
      model.createGradFunction();
    }
    List<Slot> slots =
        model.variables().stream()
            .filter(v -> v.getVariableType() == VariableType.VARIABLE && v.dataType().isFPType())
            .map(variable -> Slot.whole(parameterOf(variable)))
            .toList();
    Set<DataType> types =
        slots.stream().map(slot -> slot.parameter().type()).collect(Collectors.toSet());
    if (types.size() != 1) {
      throw new IllegalArgumentException(
          "A SameDiff graph needs variables of one floating-point type to train, not " + types);
    }
    type = types.iterator().next();
    unit = new SameDiffUnit(this, slots, null, Peers.NONE);
    List<String> inputs = List.copyOf(config.getDataSetFeatureMapping());
    graph = new UnitGraph(inputs, List.of(new Node(unit, inputs, null, null)), List.of(UNIT));
  }

  private static TrainingConfig requireTrainable(SameDiff model) {
    TrainingConfig config = model.getTrainingConfig();
    if (config == null) {
      throw new IllegalArgumentException(
          "The SameDiff graph has no updater. Call setTrainingConfig before wrap.");
    }
    if (!config.isMinimize()) {
      throw new IllegalArgumentException(
          "minimize(false) is not supported. Minimize the negated loss.");
    }
    if (model.getListeners().stream().anyMatch(SameDiffListeners.Guard.class::isInstance)) {
      throw new IllegalStateException(
          "This graph is wrapped already, or gave up its state to a sharded model.");
    }
    return config;
  }

  private Parameter parameterOf(SDVariable variable) {
    UpdateRule rule =
        new UpdateRule(
            variable.getGradient() == null ? UpdateRule.Role.FROZEN : UpdateRule.Role.TRAINED,
            config.getUpdater(),
            Objects.requireNonNullElse(config.getRegularization(), List.of()),
            variable.name(),
            GradientNormalization.None,
            1,
            List.of());
    return new Parameter(
        variable.name(), variable.getArr().shape(), 'c', variable.dataType(), rule);
  }

  /**
   * Chooses the variable that inference gives.
   *
   * @throws IllegalArgumentException if there is no such variable, or it is not one for each
   *     example
   */
  public void select(String variable) {
    if (!model.hasVariable(variable)) {
      throw new IllegalArgumentException("The graph has no variable '" + variable + "'");
    }
    if (perExample != null
        && new BatchReductions(model, List.of(variable), perExample).kindOf(variable)
            != BatchReductions.Kind.PER_EXAMPLE) {
      throw new IllegalArgumentException(
          "The variable '"
              + variable
              + "' has no value for each example, so shares cannot compute it. Use gather().");
    }
    selected = variable;
  }

  /** Returns the batch in which the training configuration would find these placeholders. */
  public Batch batchOf(Map<String, INDArray> placeholders) {
    return new Placeholders(config).batchOf(placeholders);
  }

  Map<String, INDArray> placeholders(Batch batch) {
    return new Placeholders(config).of(batch);
  }

  void divide(Set<String> declared) {
    perExample = declared;
  }

  String selected() {
    return Objects.requireNonNull(selected);
  }

  SameDiff backwardGraph() {
    return model.getFunction("grad");
  }

  /**
   * Runs a task with the variables over these values, which are the graph's own unless it is
   * sharded.
   */
  <T> T lend(List<ShardData> values, Supplier<T> task) {
    if (sharded != Sharded.EVERYTHING) {
      return task.get();
    }
    arrays.lend(values);
    try {
      return task.get();
    } finally {
      arrays.withdraw();
    }
  }

  /** Runs a task that needs no variable's value. SameDiff asks for all of them even so. */
  <T> T withoutValues(Supplier<T> task) {
    if (sharded == Sharded.EVERYTHING) {
      arrays.lendScalars(type);
    }
    return lend(List.of(), task);
  }

  double score() {
    return score;
  }

  @Override
  public SameDiff model() {
    return model;
  }

  @Override
  public Rules rules() {
    return new Rules(type, 0, false, 0);
  }

  @Override
  public UnitGraph graph() {
    return graph;
  }

  @Override
  public Map<String, String> description() {
    Map<String, String> description = new LinkedHashMap<>();
    parameters()
        .forEach(
            parameter ->
                description.put(
                    parameter.name(),
                    parameter.bounds() + " " + config.getUpdater().getClass().getName()));
    model
        .getOps()
        .forEach(
            (name, op) ->
                description.put(name + " ", op.getOp().opName() + " of " + op.getInputsToOp()));
    return description;
  }

  @Override
  public boolean isInitialized() {
    return true;
  }

  @Override
  public boolean hasUpdaterState() {
    return model.getUpdaterMap() != null;
  }

  @Override
  public void initialValues(long seed, Consumer<ShardData> receiver) {
    unit.split(flatParameters()).forEach(receiver);
  }

  @Override
  public INDArray flatParameters() {
    if (flat == null) {
      flat = Vectors.zeros(type, unit.length());
      List<ShardData> values = unit.split(flat);
      values.forEach(
          value -> value.shaped().assign(model.getVariable(value.shard().name()).getArr()));
      arrays.replaceHolderOf(model);
      arrays.replaceHolderOf(backwardGraph());
      arrays.lend(values);
    }
    return flat;
  }

  @Override
  public INDArray flatGradients() {
    return Vectors.zeros(type, unit.length());
  }

  @Override
  public List<Holding> holdings() {
    if (holdings == null) {
      holdings = SameDiffUpdaters.share(model, unit.split(flatParameters()));
    }
    return holdings;
  }

  @Override
  public int iteration() {
    return config.getIterationCount();
  }

  @Override
  public int epoch() {
    return config.getEpochCount();
  }

  @Override
  public void setCounters(int iteration, int epoch) {
    config.setIterationCount(iteration);
    config.setEpochCount(epoch);
  }

  @Override
  public double setScore(double loss, double regularization, long examples) {
    score = loss + regularization;
    return score;
  }

  @Override
  public Listeners listeners() {
    return new SameDiffListeners(this);
  }

  @Override
  public void claim(Sharded newSharded) {
    flatParameters();
    sharded = newSharded;
    model.addListeners(guard);
    if (sharded != Sharded.NOTHING) {
      holdings = null;
      SameDiffUpdaters.install(model, null);
    }
    if (sharded == Sharded.EVERYTHING) {
      arrays.withdraw();
      flat = Vectors.zeros(type, 0);
    }
  }

  @Override
  public void release() {
    if (sharded == Sharded.NOTHING) {
      model.setListeners(
          model.getListeners().stream().filter(each -> !guard.equals(each)).toList());
    }
  }

  @Override
  public Network<SameDiff> blankCopy() {
    long length = sharded == Sharded.EVERYTHING ? unit.length() : 0;
    List<ShardData> zeros = length == 0 ? List.of() : unit.split(Vectors.zeros(type, length));
    SameDiff copy = lend(zeros, model::dup);
    TrainingConfig own = new TrainingConfig();
    own.setUpdater(config.getUpdater().clone());
    own.setRegularization(config.getRegularization());
    new Placeholders(config).copyTo(own);
    own.setInitialLossDataType(config.getInitialLossDataType());
    copy.setTrainingConfig(own);
    Network<SameDiff> network = new SameDiffNetwork(copy);
    network.setCounters(iteration(), epoch());
    return network;
  }

  @Override
  public void write(Path file, @Nullable Normalizer<?> normalizer) throws IOException {
    if (normalizer != null) {
      throw new IOException("A SameDiff file has no place for a normalizer. Save that apart.");
    }
    model.asFlatFile(file.toFile(), true);
  }
}
