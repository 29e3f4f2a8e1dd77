package org.dl4jdist;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.parallel.network.Network;
import org.dl4jdist.parallel.network.PretrainedLayer;
import org.dl4jdist.parallel.network.UnitGraph.Node;
import org.dl4jdist.parallel.shard.Holding;
import org.dl4jdist.parallel.shard.Peers;
import org.dl4jdist.parallel.step.Session;
import org.dl4jdist.parallel.step.Trainer;
import org.dl4jdist.parallel.step.Weights;

/**
 * Pretrains a model's layers one at a time. Each is trained by the usual step, data parallel over
 * all ranks, on a copy of the parameters that it needs; its new values then go back into the model.
 */
final class Pretraining {
  private final Session session;
  private final Strategy strategy;
  private final Map<String, PretrainedLayer> layers = new HashMap<>();

  Pretraining(Session session, Strategy strategy) {
    this.session = session;
    this.strategy = Strategy.builder().microBatches(strategy.microBatches()).build();
  }

  /** Runs the training for every layer that can be pretrained. */
  void all(Consumer<Trainer> training) {
    PretrainedLayer.candidates(session.setup().network()).forEach(layer -> one(layer, training));
  }

  /** Runs the training for the layer at an index of the units. */
  void one(int index, Consumer<Trainer> training) {
    List<Node> nodes = session.setup().network().graph().nodes();
    if (index < 0 || index >= nodes.size()) {
      throw new IllegalArgumentException(
          "There is no layer " + index + " in a network of " + nodes.size());
    }
    one(nodes.get(index).name(), training);
  }

  /** Runs the training for a layer; as in DL4J, one that cannot be pretrained is left alone. */
  void one(String name, Consumer<Trainer> training) {
    Network<?> network = session.setup().network();
    if (PretrainedLayer.candidates(network).contains(network.graph().node(name).name())) {
      session.run(
          () ->
              train(
                  layers.computeIfAbsent(name, key -> new PretrainedLayer(network, key)),
                  training));
    }
  }

  private void train(PretrainedLayer layer, Consumer<Trainer> training) {
    ProcessGroup world = session.setup().world();
    Weights weights = session.weights();
    Peers peers = world::allReduce;
    layer.holdings().forEach(copy -> peers.gather(copy.tensors().get(0), 0, weights.holdings()));
    try (Session own = Assembly.open(layer, world, strategy, session.setup().spans())) {
      training.accept(new Trainer(own, 0));
      session.progress().adoptScore(own.progress());
    }
    for (Holding copy : layer.holdings()) {
      for (Holding holding : weights.holdings()) {
        if (holding.shard().name().equals(copy.shard().name())) {
          copy.tensors().get(0).copyTo(holding.tensors().get(0));
        }
      }
    }
    weights.holdingsChanged();
  }
}
