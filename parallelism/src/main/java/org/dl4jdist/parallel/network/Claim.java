package org.dl4jdist.parallel.network;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.graph.vertex.GraphVertex;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.deeplearning4j.optimize.Solver;
import org.deeplearning4j.optimize.api.ConvexOptimizer;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.deeplearning4j.util.NetworkUtils;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Keeps the user from training a wrapped network alone, or reading state that has left it.
 *
 * <p>DL4J offers no hook for either. But every {@code fit} goes through the network's solver, and
 * all state is reached through a few fields, so those are swapped for objects that throw.
 */
final class Claim {
  static final String WRAPPED =
      "This network is wrapped in a DistributedModel, and its own fit would make the ranks differ."
          + " Call model.fit, or close the model first.";
  static final String GONE =
      "This network's %s sharded over the ranks. Use the DistributedModel's output, evaluate or"
          + " save, or call its gather() on all ranks for a whole network.";

  private final Model model;
  private final Network.Sharded sharded;
  private final Guard guard;

  Claim(Model model, Network.Sharded sharded, List<Blueprint> blueprints, DataType type) {
    requireUnclaimed(model);
    this.model = model;
    this.sharded = sharded;
    boolean whole = sharded == Network.Sharded.NOTHING;
    guard = new Guard(whole ? (Solver) Fields.get(model, "solver") : null, model);
    Fields.set(model, "solver", guard);
    if (!whole) {
      Fields.set(model, "flattenedGradients", null);
      Fields.set(model, "gradient", null);
    }
    if (sharded == Network.Sharded.EVERYTHING) {
      removeParameters(blueprints, type);
    } else if (!whole) {
      dropGradientViews();
    }
  }

  static void requireUnclaimed(Model model) {
    if (Fields.get(model, "solver") instanceof Guard guard) {
      throw new IllegalStateException(
          guard.closed
              ? "This network gave up its state to a sharded DistributedModel. Wrap the result of"
                  + " that model's gather(), or a new network."
              : "This network is wrapped already. Close its DistributedModel first.");
    }
  }

  Network.Sharded sharded() {
    return sharded;
  }

  void release() {
    guard.closed = true;
    if (sharded == Network.Sharded.NOTHING) {
      Fields.set(model, "solver", guard.solver);
    }
  }

  /** The layers' views would keep the flat gradients alive. */
  private void dropGradientViews() {
    Layer[] layers =
        model instanceof MultiLayerNetwork network
            ? network.getLayers()
            : ((ComputationGraph) model).getLayers();
    for (Layer layer : Objects.requireNonNullElse(layers, new Layer[0])) {
      if (layer instanceof org.deeplearning4j.nn.layers.BaseLayer) {
        Fields.set(layer, "gradientsFlattened", null);
        Fields.set(layer, "gradientViews", null);
      }
    }
  }

  private void removeParameters(List<Blueprint> blueprints, DataType type) {
    long length = blueprints.stream().mapToLong(Blueprint::length).sum();
    Fields.set(model, "initCalled", true);
    Fields.set(
        model,
        "flattenedParams",
        hollow(INDArray.class, Map.of("length", length, "dataType", type)));
    Map<String, Layer> layers = new LinkedHashMap<>();
    Map<String, GraphVertex> vertices = new LinkedHashMap<>();
    for (Blueprint blueprint : blueprints) {
      Map<String, Object> facts = new HashMap<>(Map.of("numParams", blueprint.length()));
      if (blueprint instanceof LayerBlueprint layer) {
        facts.put("conf", layer.configuration());
        facts.put("getLayer", hollow(Layer.class, facts));
        layers.put(blueprint.name(), (Layer) facts.get("getLayer"));
      }
      vertices.put(blueprint.name(), hollow(GraphVertex.class, facts));
    }
    Fields.set(model, "layers", layers.values().toArray(Layer[]::new));
    if (model instanceof ComputationGraph graph) {
      int[] order = graph.topologicalSortOrder();
      GraphVertex[] all = new GraphVertex[order.length];
      Arrays.fill(all, hollow(GraphVertex.class, Map.of()));
      Fields.set(model, "topologicalOrder", order);
      Fields.set(model, "vertices", all);
      Fields.set(model, "verticesMap", vertices);
    } else {
      Fields.set(model, "layerMap", new LinkedHashMap<>(layers));
    }
  }

  /** Returns an object that answers with these facts, takes settings, and throws on all else. */
  private static <T> T hollow(Class<T> type, Map<String, Object> facts) {
    Set<String> settings =
        Set.of("setListeners", "setIterationCount", "setEpochCount", "setInputMiniBatchSize");
    return proxy(
        type,
        method -> {
          if (facts.containsKey(method) || settings.contains(method)) {
            return facts.get(method);
          }
          throw new IllegalStateException(String.format(GONE, "parameters are"));
        });
  }

  private static <T> T proxy(Class<T> type, Function<String, @Nullable Object> answers) {
    InvocationHandler handler =
        (self, method, arguments) ->
            switch (method.getName()) {
              case "toString" -> "sharded " + type.getSimpleName();
              case "hashCode" -> System.identityHashCode(self);
              case "equals" -> self == arguments[0];
              default -> answers.apply(method.getName());
            };
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
  }

  /** A solver that does not optimize. */
  private static final class Guard extends Solver {
    private final @Nullable Solver solver;
    private final Model model;
    private boolean closed;

    Guard(@Nullable Solver solver, Model model) {
      this.solver = solver;
      this.model = model;
    }

    @Override
    public void optimize(LayerWorkspaceMgr memory) {
      throw new IllegalStateException(closed ? String.format(GONE, "state was") : WRAPPED);
    }

    @Override
    public void setListeners(Collection<TrainingListener> listeners) {
      if (solver != null) {
        solver.setListeners(listeners);
      }
    }

    @Override
    public ConvexOptimizer getOptimizer() {
      return solver == null ? proxy(ConvexOptimizer.class, this::answer) : solver.getOptimizer();
    }

    /**
     * {@code setLearningRate} rebuilds the updater after it has set the rate: it gets an empty one.
     */
    private @Nullable Object answer(String method) {
      String caller = NetworkUtils.class.getName();
      if (!StackWalker.getInstance().walk(s -> s.anyMatch(f -> f.getClassName().equals(caller)))) {
        throw new IllegalStateException(String.format(GONE, "updater state is"));
      }
      return method.startsWith("get") ? EmptyUpdaters.of(model) : null;
    }
  }
}
