package org.dl4jdist.collectives.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import javax.xml.parsers.DocumentBuilderFactory;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.backend.ThreadRanks;
import org.dl4jdist.collectives.settings.Settings;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;

class BenchTest {
  private static final String BRIEF = " -n 1 -w 0 --jit-time 0";

  private static BenchOptions options(String flags) {
    BenchOptions options = CommandLine.populateCommand(new BenchOptions(), flags.split(" "));
    options.check();
    return options;
  }

  private static <T> T onRanks(int ranks, ThreadRanks.Body<T> body) {
    return ThreadRanks.call(Settings.defaults().forThreads(ranks), Duration.ofMinutes(3), body)
        .get(0);
  }

  private static String table(String flags, Communicator world) throws Exception {
    var text = new StringWriter();
    Bench.run(options(flags + BRIEF), world, new PrintWriter(text));
    return text.toString();
  }

  private static List<List<String>> rows(String table) {
    return table
        .lines()
        .filter(line -> !line.startsWith("#"))
        .map(line -> List.of(line.strip().split(" +")))
        .toList();
  }

  @Test
  void everyCollectiveChecksOutFromEveryRoot() {
    onRanks(
        3,
        world -> {
          for (Operation operation : Names.OPERATIONS) {
            String table = table(Names.of(operation) + " --sizes 0,8,5000,3300000 -r all", world);
            if (world.rank() == 0) {
              assertThat(table).contains("# Out of bounds values : 0 OK");
              assertThat(rows(table))
                  .hasSize(operation == Operation.BARRIER ? 1 : operation.hasRoot() ? 12 : 4)
                  .allSatisfy(row -> assertThat(row).hasSize(13).element(8).isEqualTo("0"));
            }
          }
          return 0;
        });
  }

  @Test
  void everyTypeChecksOutUnderEveryReduction() {
    String table = onRanks(2, world -> table("reduce_scatter --sizes 320 -d all -o all", world));

    assertThat(table).contains("values : 0 OK", "bfloat16     avg", "uint64    bxor");
    assertThat(rows(table)).hasSize(8 * 8 + 4 * 5 + 7);
  }

  @Test
  void wrongElementsAreCountedOverAllRanks() {
    String table = onRanks(2, world -> table("all_reduce --sizes 2M", spoiling(world)));

    assertThat(rows(table).get(0)).element(8).isEqualTo("2");
    assertThat(table).contains("# Out of bounds values : 4 FAILED");
  }

  /** Returns a communicator that spoils the last element of each float result. */
  private static Communicator spoiling(Communicator world) {
    return (Communicator)
        Proxy.newProxyInstance(
            Communicator.class.getClassLoader(),
            new Class<?>[] {Communicator.class},
            (proxy, method, args) -> {
              Object result = method.invoke(world, args);
              if (args != null
                  && args[0] instanceof Call call
                  && call.type() == ElementType.FLOAT32) {
                call.output().view().putFloat((int) call.output().bytes() - Float.BYTES, 0.25f);
              }
              return result;
            });
  }

  @Test
  void threadsWriteJsonAndAPlot(@TempDir Path folder) throws Exception {
    BenchOptions options = options("all_gather -t 4 -b 1K -e 16K -f 4 -m 2 -c 0" + BRIEF);
    options.json = folder.resolve("out.json");
    options.plot = folder.resolve("out.svg");

    assertThat(Bench.run(options, Settings.defaults(), new PrintWriter(new StringWriter())))
        .isZero();

    JsonNode results = new ObjectMapper().readTree(options.json.toFile()).get("results");
    assertThat(results.findValuesAsText("size")).containsExactly("1024", "4096", "16384");
    assertThat(results.findValuesAsText("count")).containsExactly("64", "256", "1024");
    JsonNode last = results.get(2).get("in_place");
    double bandwidth = 16.384 / last.get("time").asDouble();
    assertThat(last.get("alg_bw").asDouble()).isCloseTo(bandwidth, withinPercentage(1e-6));
    assertThat(last.get("bus_bw").asDouble()).isCloseTo(bandwidth * 3 / 4, withinPercentage(1e-6));
    assertThat(last.get("nwrong").isNull()).isTrue();
    var svg =
        DocumentBuilderFactory.newInstance().newDocumentBuilder().parse(options.plot.toFile());
    assertThat(svg.getElementsByTagName("circle").getLength()).isEqualTo(6);
  }

  @Test
  void sizesGrowByAFactorOrByAStep() {
    assertThat(options("all_reduce -b 0 -e 4").sizes()).containsExactly(0L, 1L, 2L, 4L);
    assertThat(options("all_reduce -b 1k -e 2K -i 512").sizes())
        .containsExactly(1024L, 1536L, 2048L);
    assertThat(options("all_reduce -b 3G").sizes()).containsExactly(3L << 30);
    assertThat(options("all_reduce_perf --sizes 1.5MiB").sizes()).containsExactly(3L << 19);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "all_reduse | use one of all_reduce, broadcast",
        "all_reduce -b lots | is not a size",
        "all_reduce -b 2M -e 1M | -b is larger than -e",
        "all_reduce -e 1G -i 1 | more than 100000 sizes",
        "all_reduce -d quad | use one of int8",
        "all_reduce -o bxor | bxor is not defined for float",
        "all_reduce -n 0 | at least 1",
        "all_reduce --device tpu | --device takes one of",
        "all_reduce -J no/such/folder/out.json | cannot write",
        "broadcast -r 2 | not one of the 2 ranks"
      })
  void aBadFlagIsNamed(String flags, String message) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> options(flags).shapes(2))
        .withMessageContaining(message);
  }
}
