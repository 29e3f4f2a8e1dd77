package org.dl4jdist.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.List;
import org.dl4jdist.launch.CommandRun;
import org.dl4jdist.launch.CommandRun.Result;
import org.dl4jdist.launch.Node;
import org.dl4jdist.launch.Probe;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;

class MainTest {
  @TempDir private Path folder;

  private static Result execute(String line) {
    var out = new StringWriter();
    var err = new StringWriter();
    int status =
        Main.commandLine()
            .setColorScheme(CommandLine.Help.defaultColorScheme(CommandLine.Help.Ansi.OFF))
            .setOut(new PrintWriter(out, true))
            .setErr(new PrintWriter(err, true))
            .execute(line.split(" "));
    return new Result(status, out.toString(), err.toString());
  }

  private static Node node(String flags) {
    return CommandLine.populateCommand(new NodeOptions(), flags.split(" ")).node(List.of());
  }

  @Test
  void everyCommandHasHelpAVersionAndCompletion() {
    String completion = execute("completion").out();
    for (String name : Main.commandLine().getSubcommands().keySet()) {
      assertThat(execute(name + " --help").out()).startsWith("Usage: dl4j-dist " + name);
      assertThat(execute(name + " --version").out()).startsWith("dl4j-dist ");
      assertThat(completion).contains("dl4j-dist_" + name);
    }
  }

  @Test
  void classpathIsOneLine() {
    assertThat(execute("classpath").out().lines())
        .containsExactly(System.getProperty("java.class.path"));
  }

  @Test
  void torchrunsFlagsPlaceANode() {
    assertThat(node("--nnodes=3 --nproc_per_node=4 --node_rank=2 --master_addr=head"))
        .isEqualTo(new Node(2, 3, 8, 4, 12, "head", 29500));
    assertThat(node("--nnodes 2 --node-rank 0 --rdzv-backend c10d --rdzv-endpoint [fd00::1]:400"))
        .isEqualTo(new Node(0, 2, 0, 1, 2, "fd00::1", 400));
    assertThat(node("--ranks-per-node 4,1,2 --node-rank 1 --master-addr head --master-port 9"))
        .isEqualTo(new Node(1, 3, 4, 1, 7, "head", 9));
    assertThat(node("--standalone --nproc-per-node 2")).isEqualTo(Node.alone(2));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      value = {
        "rum | Did you mean: dl4j-dist run",
        "run -n 2 | Missing required parameter: 'PROGRAM'",
        "run --rnaks 2 Main | Unknown option: '--rnaks'",
        "run -n 0 Main | at least one rank",
        "run -n two Main | -n takes a number",
        "run -n 2 Missing.java | there is no file Missing.java",
        "run --backend gloo Main | There is no backend 'gloo'",
        "run --backend mpi -n 2 --debug-rank 0 Main | use mpirun",
        "run --grace soon Main | DL4J_DIST_GRACE=soon is not valid",
        "run -x NCCL_ALGO=spiral Main | NCCL_ALGO=spiral is not valid",
        "run --master-port 70000 Main | a port is a number up to 65535",
        "run -n 2 --debug-rank 2 Main | --debug-rank goes from 0 to 1",
        "run --nnodes 2 --node-rank 0 Main | need --master-addr",
        "run --nnodes 2 --node-rank 2 --master-addr head Main | --node-rank goes from 0 to 1",
        "run --hostfile no-such-hosts Main | no-such-hosts: no such file",
        "bench all_reduce -b lots | 'lots' is not a size"
      })
  void badInputGetsAShortMessage(String line, String message) {
    Result result = execute(line);

    assertThat(result.status()).isNotZero();
    assertThat(result.err()).contains(message).doesNotContain("Exception");
    assertThat(result.err().lines()).hasSizeLessThan(5);
  }

  @Test
  void runShowsRankZeroAsItIsAndLeavesTheProgramItsFlags() throws Exception {
    String line =
        "run -n 2 -q -J-Dcolour=red " + Probe.class.getName() + " print colour -n --help @x";

    Result result = CommandRun.run(folder, line.split(" "));

    assertThat(result.status()).isZero();
    assertThat(result.out().lines()).containsExactly("[red, -n, --help, @x]");
    assertThat(result.err()).endsWith("no newline from 0").doesNotContain("from 1");
  }

  @Test
  void benchRunsOnProcesses() throws Exception {
    String line = "bench alltoall --np 2 --sizes 8,64K -n 2 --jit-time 0 -d half -J out.json";

    Result result = CommandRun.run(folder, line.split(" "));

    assertThat(result.status()).as(result.err()).isZero();
    assertThat(result.out()).containsPattern("65536 +16384 +half +none").contains("values : 0 OK");
    assertThat(folder.resolve("out.json")).content().contains("\"nranks\" : 2");
  }
}
