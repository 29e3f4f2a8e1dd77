package org.dl4jdist.examples;

import java.io.IOException;
import org.dl4jdist.DistributedModel;
import org.dl4jdist.Strategy;
import org.dl4jdist.group.ProcessGroup;

/**
 * Gives each rank some layers of a deep MLP, and streams micro-batches through them.
 *
 * <pre>bin/dl4j-dist run -n 2 org.dl4jdist.examples.PipelineParallel</pre>
 */
public final class PipelineParallel {
  private PipelineParallel() {}

  /** Runs one rank. */
  public static void main(String[] args) throws IOException {
    try (ProcessGroup world = ProcessGroup.init()) {
      // Stages are balanced by cost; cut=layer3 would start the second at that layer.
      var network = Perceptrons.of(256, 8);
      try (var model =
          DistributedModel.wrap(network, world, Strategy.parse("micro=4,pp=" + world.size()))) {
        Perceptrons.train(model);
      }
    }
  }
}
