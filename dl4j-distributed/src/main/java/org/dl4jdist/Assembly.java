package org.dl4jdist;

import java.util.LinkedHashMap;
import java.util.Map;
import org.dl4jdist.group.DeviceMesh;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.parallel.data.ReplicatedWeights;
import org.dl4jdist.parallel.network.Exactness;
import org.dl4jdist.parallel.network.Network;
import org.dl4jdist.parallel.network.UnitGraph;
import org.dl4jdist.parallel.step.Layout;
import org.dl4jdist.parallel.step.Session;
import org.dl4jdist.parallel.step.Setup;
import org.dl4jdist.parallel.step.Spans;
import org.dl4jdist.parallel.step.Startup;
import org.dl4jdist.parallel.step.Weights;
import org.dl4jdist.parallel.zero.ZeroWeights;

/** Puts the parts of a training step together, as a strategy asks. */
final class Assembly {
  private Assembly() {}

  /**
   * Returns this rank's session. This is a collective; what it refuses, it refuses on every rank,
   * and before the network is changed.
   */
  static Session open(Network<?> network, ProcessGroup world, Strategy strategy, Spans spans) {
    Choices choices = strategy.choices();
    int dataRanks = choices.dataParallel(world.size());
    DeviceMesh mesh =
        Setup.mesh(world, dataRanks, choices.tensorParallel(), choices.pipelineParallel());
    try {
      if (choices.zero() > 0 || dataRanks < world.size()) {
        Exactness.requireShardable(network.graph());
      }
      UnitGraph graph =
          Exactness.forShares(
              network.graph(),
              new Exactness.Division(
                  dataRanks,
                  choices.microBatches(),
                  choices.localBatchNorm(),
                  choices.perExample(),
                  () -> mesh.newGroup(Setup.DATA)));
      Layout layout = ModelSplit.layout(network, graph, mesh, strategy, spans);
      long seed = Startup.adoptCounters(network, world);
      Setup setup = new Setup(network, layout, mesh, seed, choices.optimizerOptions(), spans);
      return new Session(setup, weights(setup, choices), choices.recompute());
    } catch (RuntimeException failure) {
      try (mesh) {
        throw failure;
      }
    }
  }

  /** Describes the model, once all ranks are known to have the same one and the same strategy. */
  static <M> Network<M> describe(M model, ProcessGroup world, Strategy strategy) {
    Map<String, String> facts = new LinkedHashMap<>(Map.of("the strategy", strategy.toString()));
    Network<M> network;
    try {
      network = Network.of(model);
    } catch (RuntimeException refusal) {
      // The other ranks may have a model that is fine, and must not be left waiting.
      facts.put("the network", "an error: " + refusal.getMessage());
      Startup.requireSame(world, facts);
      throw refusal;
    }
    Network.Rules rules = network.rules();
    facts.put(
        "the network",
        String.format(
            "%s of %s, miniBatch %s, truncated at %d",
            model.getClass().getSimpleName(),
            rules.type(),
            rules.averagesGradient(),
            rules.segmentLength()));
    network.description().forEach((name, text) -> facts.put("layer '" + name + "'", text));
    Startup.requireSame(world, facts);
    return network;
  }

  /** Decides where parameters, gradients and updater state live. */
  private static Weights weights(Setup setup, Choices choices) {
    if (choices.zero() > 0) {
      return new ZeroWeights(setup, choices.zeroOptions());
    }
    return new ReplicatedWeights(setup, choices.bucketOptions());
  }
}
