package org.dl4jdist.collectives.bench;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import org.dl4jdist.collectives.cuda.OnStandIn;
import org.dl4jdist.collectives.cuda.StandIn;
import org.dl4jdist.collectives.settings.Settings;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import picocli.CommandLine;

@ExtendWith(OnStandIn.class)
class CudaBenchTest {
  @Test
  void everyCollectiveIsCheckedOnDeviceMemory() throws IOException {
    for (String collective :
        List.of(
            "all_gather",
            "reduce_scatter",
            "broadcast",
            "reduce",
            "gather",
            "scatter",
            "alltoall",
            "sendrecv")) {
      bench(collective + " -g 2");
    }
  }

  @Test
  void ranksShareGpusWhenThereAreTooFew() throws IOException {
    assertThat(bench("all_reduce --device cuda -t " + (StandIn.DEVICES + 1))).contains("nRanks 9");
  }

  private static String bench(String flags) throws IOException {
    BenchOptions options = new BenchOptions();
    new CommandLine(options)
        .parseArgs((flags + " --sizes 8K -n 2 -w 0 --jit-time 0").split(" ", -1));
    options.check();
    Settings settings =
        Settings.builder()
            .set("NCCL_NTHREADS", 64)
            .set("NCCL_BUFFSIZE", 16 << 10)
            .set("NCCL_MAX_NCHANNELS", 1)
            .build();
    StringWriter table = new StringWriter();
    int launches = StandIn.launches();
    assertThat(Bench.run(options, settings, new PrintWriter(table))).isZero();
    assertThat(StandIn.launches()).isGreaterThan(launches);
    assertThat(table.toString()).contains("device cuda", "Out of bounds values : 0 OK");
    return table.toString();
  }
}
