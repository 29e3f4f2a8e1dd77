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
import org.dl4jdist.parallel.step.Saves;
import org.dl4jdist.parallel.step.Session;
import org.dl4jdist.parallel.step.Trainer;
import org.dl4jdist.parallel.step.Weights;

/**
 * Pretrains a model's layers one at a time. Each is trained by the usual step, data parallel over
 * all ranks, on a copy of the parameters that it needs; its new values then go back into the model.
 */
final class Pretraining {
  private final Session session;
  private final Trainer trainer;
  private final Strategy strategy;
  private final Map<String, PretrainedLayer> layers = new HashMap<>();

  Pretraining(Session session, Trainer trainer, Strategy strategy) {
    this.trainer = trainer;
    this.session = session;
    this.strategy = Strategy.builder().microBatches(strategy.microBatches()).build();
  }

  /** Runs the training for every layer that can be pretrained, until one is stopped. */
  void all(Consumer<Trainer> training) {
    for (String layer : PretrainedLayer.candidates(session.setup().network())) {
      if (!session.call(() -> train(layer, training))) {
        return;
      }
    }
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
      session.run(() -> train(name, training));
    }
  }

  /** Returns false if it was stopped. */
  private boolean train(String name, Consumer<Trainer> training) {
    PretrainedLayer layer =
        layers.computeIfAbsent(name, key -> new PretrainedLayer(session.setup().network(), key));
    ProcessGroup world = session.setup().world();
    Weights weights = session.weights();
    Peers peers = world::allReduce;
    layer.holdings().forEach(copy -> peers.gather(copy.tensors().get(0), 0, weights.holdings()));
    try (Session own = Assembly.open(layer, world, strategy, session.setup().spans())) {
      own.progress().takeRequestsOf(session.progress());
      Trainer ownTrainer = new Trainer(own, 0);
      ownTrainer.saveWith(savesOnRequest(layer));
      training.accept(ownTrainer);
      session.progress().adoptScore(own.progress());
      giveBack(layer);
      return !own.progress().stopped();
    }
  }

  /** The model's counters stand still, so only a request, such as SIGTERM's, makes a save due. */
  private Saves savesOnRequest(PretrainedLayer layer) {
    return new Saves() {
      @Override
      public void beforeBatch(boolean save, boolean terminate) {
        if (save || terminate) {
          giveBack(layer);
        }
        trainer.saves().beforeBatch(save, terminate);
      }
    };
  }

  private void giveBack(PretrainedLayer layer) {
    Weights weights = session.weights();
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
