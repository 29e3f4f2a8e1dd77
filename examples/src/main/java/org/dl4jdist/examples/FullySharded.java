package org.dl4jdist.examples;

import java.io.IOException;
import org.dl4jdist.DistributedModel;
import org.dl4jdist.Strategy;
import org.dl4jdist.group.ProcessGroup;

/**
 * Trains with ZeRO-3: each rank keeps its part of the parameters, gradients and updater state.
 *
 * <pre>bin/dl4j-dist run -n 2 org.dl4jdist.examples.FullySharded</pre>
 */
public final class FullySharded {
  private FullySharded() {}

  /** Runs one rank. */
  public static void main(String[] args) throws IOException {
    try (ProcessGroup world = ProcessGroup.init()) {
      // The network is never initialised, so it never exists whole on any rank.
      var network = Perceptrons.of(512, 4);
      try (var model = DistributedModel.wrap(network, world, Strategy.parse("zero=3"))) {
        Perceptrons.train(model);
      }
    }
  }
}
