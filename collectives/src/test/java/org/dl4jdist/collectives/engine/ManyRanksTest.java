package org.dl4jdist.collectives.engine;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.ReduceOp;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ManyRanksTest {
  @Test
  void sixtyFourRanksConnectOnlyWhereTheirRingNeedsIt(@TempDir Path folder) throws IOException {
    Path log = folder.resolve("log");
    List<Integer> sums =
        Ranks.of(64)
            .with("NCCL_ALGO", "Ring")
            .with("NCCL_BUFFSIZE", "64K")
            .with("NCCL_DEBUG", "INFO")
            .with("NCCL_DEBUG_FILE", log)
            .call(
                world -> {
                  Buffer values = Ranks.ints(64, world.rank());
                  world.run(Call.allReduce(values, values, ReduceOp.SUM));
                  return Ranks.read(values)[0];
                });
    assertThat(sums).containsOnly(63 * 64 / 2);
    var connections =
        Pattern.compile("(\\d+ -> \\d+) via").matcher(Files.readString(log)).results();
    assertThat(connections.map(match -> match.group(1)).distinct()).hasSize(64);
  }
}
