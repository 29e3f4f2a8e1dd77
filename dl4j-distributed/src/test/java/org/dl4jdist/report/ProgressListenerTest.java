package org.dl4jdist.report;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.concurrent.atomic.AtomicLong;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.weights.WeightInit;
import org.dl4jdist.DistributedModel;
import org.dl4jdist.group.LocalRanks;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Sgd;

class ProgressListenerTest {
  /** Trains two ranks for 20 steps of 6 examples and 10 ms, at a loss of log 2. */
  private static String output(boolean terminal) {
    var text = new ByteArrayOutputStream();
    var out = new PrintStream(text, true, UTF_8);
    LocalRanks.of(2)
        .run(
            world -> {
              var net =
                  new MultiLayerNetwork(
                      new NeuralNetConfiguration.Builder()
                          .weightInit(WeightInit.ZERO)
                          .updater(new Sgd(0))
                          .list(new OutputLayer.Builder().nIn(2).nOut(2).build())
                          .build());
              var nanos = new AtomicLong();
              try (var model = DistributedModel.wrap(net, world)) {
                model.addListeners(new ProgressListener(20, out, terminal, nanos::get));
                for (int step = 0; step < 20; step++) {
                  nanos.addAndGet(10_000_000);
                  model.fit(new DataSet(Nd4j.ones(6, 2), Nd4j.ones(6, 2).mul(0.5)));
                }
              }
            });
    return text.toString(UTF_8);
  }

  @Test
  void aFileGetsTenPlainLinesWithTheFiguresOfAllRanks() {
    assertThat(output(false).lines())
        .hasSize(10)
        .startsWith("step 2/20: loss 0.6931, 600 samples/s")
        .endsWith("step 20/20: loss 0.6931, 600 samples/s");
  }

  @Test
  void aTerminalGetsABarThatIsRedrawnInPlace() {
    assertThat(output(true))
        .startsWith("\r")
        .containsPattern("100% \\[=+] 20/20 .*loss 0.6931, 600 samples/s")
        .containsOnlyOnce("\n");
  }
}
