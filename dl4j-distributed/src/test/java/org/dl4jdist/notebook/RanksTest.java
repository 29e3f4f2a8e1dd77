package org.dl4jdist.notebook;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import jdk.jshell.JShell;
import jdk.jshell.Snippet;
import jdk.jshell.SnippetEvent;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.dl4jdist.DistributedModel;
import org.dl4jdist.collectives.RankFailedException;
import org.dl4jdist.group.ProcessGroup;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;

/** The call as an IDE makes it, and from JShell. The CI part "notebooks" has it in real IJava. */
class RanksTest {
  private static final Ranks TWO = Ranks.of(2).withJvmFlags("-XX:TieredStopAtLevel=1");

  private static MultiLayerNetwork train(ProcessGroup world, DataSet batch) {
    var layer = new OutputLayer.Builder().nIn(4).nOut(4).activation(Activation.SOFTMAX).build();
    var conf = new NeuralNetConfiguration.Builder().seed(1).updater(new Adam()).list(layer).build();
    try (var model = DistributedModel.wrap(new MultiLayerNetwork(conf), world)) {
      model.addListeners(new LossCurve(1));
      model.fit(batch);
      return model.gather();
    }
  }

  @Test
  void childJvmsAndThreadsReturnTheSameTrainedNetwork() {
    var batch = new DataSet(Nd4j.eye(4), Nd4j.eye(4));
    List<MultiLayerNetwork> children = TWO.call(world -> train(world, batch));
    MultiLayerNetwork threads = TWO.asThreads().call(world -> train(world, batch)).get(0);

    assertThat(children)
        .hasSize(2)
        .allSatisfy(
            net -> {
              assertThat(net.getIterationCount()).isOne();
              assertThat(net.params().toFloatVector()).isEqualTo(threads.params().toFloatVector());
              assertThat(net.updaterState()).isEqualTo(threads.updaterState());
            });
  }

  @Test
  void exceptionNamesTheRankThatThrewFirst() {
    Ranks.RankAction failing =
        world -> {
          if (world.rank() == 1) {
            throw new ArithmeticException("out of luck");
          }
          world.barrier();
        };
    for (Ranks ranks : List.of(TWO, TWO.asThreads())) {
      assertThatThrownBy(() -> ranks.run(failing))
          .isInstanceOfSatisfying(RankFailedException.class, e -> assertThat(e.rank()).isOne())
          .hasMessageStartingWith("Rank 1 threw java.lang.ArithmeticException: out of luck")
          .hasStackTraceContaining("RanksTest.lambda$exceptionNames");
    }
  }

  @Test
  void whatCannotBeSentIsRefusedBeforeAnyRankStarts() {
    var captured = new Thread();
    assertThatThrownBy(() -> TWO.call(world -> captured.getName()))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining("java.lang.Thread is not serializable");
    assertThatThrownBy(() -> Ranks.of(0)).hasMessageContaining("at least one rank");
  }

  @Test
  void variablesOfOtherCellsArriveOrAreRefusedByName() {
    try (JShell shell = JShell.builder().executionEngine("local").build()) {
      """
      import java.util.*;
      import java.util.function.*;
      var ranks = org.dl4jdist.notebook.Ranks.of(1).withJvmFlags("-XX:TieredStopAtLevel=1");
      var thread = new Thread("unsendable");
      int direct = thread.getName().length();
      direct += 1;
      long inMethod = 20_000_000_000L;
      double inClass = 3.5;
      int inInitializer = 4;
      int afterSwitches = 5;
      var list = new ArrayList<>(List.of(6));
      List<Integer> alias = list;
      long method() { return -1; }
      long method() { return inMethod; }
      class Base { public String toString() { return "" + inClass; } }
      class Config extends Base implements java.io.Serializable { \
        static int set; static final int TWICE = 2 * inInitializer; }
      Config.set = 7;
      var config = new Config();
      record Answer(String text) implements java.io.Serializable {}
      int switches(int n) { n += 1000; switch (n) { case 1: n++; case 2: n++; case 3: n++; } \
        switch (n) { case 1: n++; case 900: n++; } return afterSwitches; }
      String name() { return thread.getName(); }
      """
          .lines()
          .forEach(line -> assertThat(evaluate(shell, line).exception()).isNull());

      SnippetEvent sent =
          evaluate(
              shell,
              """
              String answer = ranks.call(world -> new Answer(List.of(
                  direct, ((LongSupplier) () -> method()).getAsLong(), config, Config.TWICE,
                  switches(1), list, alias == list, Config.set).toString())).get(0).text();""");
      assertThat(sent.exception()).isNull();
      assertThat(sent.value()).isEqualTo("\"[11, 20000000000, 3.5, 8, 5, [6], true, 7]\"");

      assertThat(evaluate(shell, "ranks.run(world -> name());").exception())
          .hasMessageStartingWith("The variable 'thread' cannot be sent to the ranks");
    }
  }

  private static SnippetEvent evaluate(JShell shell, String code) {
    SnippetEvent event = shell.eval(code).get(0);
    assertThat(event.status())
        .as(() -> code + shell.diagnostics(event.snippet()).map(d -> d.getMessage(null)).toList())
        .isEqualTo(Snippet.Status.VALID);
    return event;
  }
}
