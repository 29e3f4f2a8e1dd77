package org.dl4jdist.examples;

import java.io.IOException;
import org.dl4jdist.DistributedModel;
import org.dl4jdist.Strategy;
import org.dl4jdist.group.ProcessGroup;

/**
 * Splits every layer of a wide MLP over the ranks.
 *
 * <pre>bin/dl4j-dist run -n 2 org.dl4jdist.examples.TensorParallel</pre>
 */
public final class TensorParallel {
  private TensorParallel() {}

  /** Runs one rank. */
  public static void main(String[] args) throws IOException {
    try (ProcessGroup world = ProcessGroup.init()) {
      // Ordinary dense layers: wrap splits them by columns and by rows in turn.
      var network = Perceptrons.of(1024, 2);
      try (var model =
          DistributedModel.wrap(network, world, Strategy.parse("tp=" + world.size()))) {
        Perceptrons.train(model);
      }
    }
  }
}
