package org.dl4jdist.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.dl4jdist.cli.Bandwidths.Pair;
import org.dl4jdist.cli.Finding.Verdict;
import org.dl4jdist.collectives.backend.ThreadRanks;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DoctorTest {
  @TempDir Path root;

  private void write(String file, String text) throws IOException {
    Files.createDirectories(root.resolve(file).getParent());
    Files.writeString(root.resolve(file), text);
  }

  @Test
  void aJobIsExaminedNodeByNodeAndPairByPair() {
    List<Settings> ranks =
        Settings.defaults().forThreads(3).stream()
            .map(each -> each.toBuilder().set(Variable.HOSTID, each.rank() / 2).build())
            .toList();
    var text = new StringWriter();
    List<Boolean> sound =
        ThreadRanks.call(
            ranks,
            Duration.ofMinutes(3),
            world ->
                DoctorCommand.examineJob(world, ranks.get(world.rank()), new PrintWriter(text)));
    assertThat(sound).containsOnly(true);
    assertThat(text.toString())
        .contains("node of rank 0", "node of rank 2", "CpuBackend", "within nodes", "between nodes")
        .doesNotContain("node of rank 1")
        .containsPattern("\n +2 +\\d+\\.\\d\\d +\\d+\\.\\d\\d");
  }

  @Test
  void aPairFarBelowItsLikeIsNamed() {
    var pairs =
        List.of(
            new Pair(0, 1, false, 1_200_000_000),
            new Pair(0, 2, false, 110_000_000),
            new Pair(1, 2, false, 1_100_000_000));
    assertThat(new Bandwidths(3, pairs).findings().get(0).render())
        .contains("WARN", "1.10 GB/s, but ranks 0 and 2 only 0.11", "fix:");
  }

  @Test
  void aBlasKernelOlderThanTheProcessorGetsItsVariable() {
    List<String> avx512 =
        List.of("avx2", "fma", "avx512f", "avx512cd", "avx512vl", "avx512bw", "avx512dq");
    assertThat(MathChecks.blas("Prescott", avx512).remedy()).endsWith("OPENBLAS_CORETYPE=SkylakeX");
    assertThat(MathChecks.blas("Prescott", List.of("avx2", "fma")).remedy()).endsWith("=Haswell");
    assertThat(MathChecks.blas("Zen", List.of("avx2", "fma")).verdict()).isEqualTo(Verdict.OK);
    assertThat(MathChecks.blas("SkylakeX", avx512).verdict()).isEqualTo(Verdict.OK);
  }

  @Test
  void aLowLockedMemoryLimitMattersOnlyWithAnAdapter() throws IOException {
    var checks = new NodeChecks(root, Settings.defaults());
    write("proc/self/limits", "Max locked memory         65536     65536      bytes\n");
    assertThat(checks.lockedMemory().verdict()).isEqualTo(Verdict.OK);
    write("sys/class/infiniband/mlx5_0/node_type", "1: CA");
    assertThat(checks.lockedMemory().render()).contains("WARN", "64 KiB", "mlx5_0", "ulimit -l");
  }

  @Test
  void aMissingOrOldDriverIsNamed() throws IOException {
    var checks = new NodeChecks(root, Settings.defaults());
    assertThat(checks.driver().verdict()).isEqualTo(Verdict.OK);
    write("sys/bus/pci/devices/gpu/vendor", "0x10de");
    write("sys/bus/pci/devices/gpu/class", "0x030200");
    assertThat(checks.driver().text()).contains("has no driver");
    write(
        "proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX x86_64 Kernel Module  470.82.01");
    assertThat(checks.driver().render()).contains("WARN", "470.82.01", "525");
  }

  @Test
  void settingsThatCannotWorkAreNamed() {
    var settings =
        Map.of(
            "DL4J_DIST_BACKEND",
            "pigeon",
            "NCCL_SOCKET_IFNAME",
            "=nosuch0",
            "DL4J_DIST_SHM_DIR",
            root + "/absent");
    var checks = new NodeChecks(root, Settings.from(settings));
    assertThat(checks.backend().render()).contains("FAIL", "engine");
    assertThat(checks.interfaces().render()).contains("FAIL", "nosuch0");
    assertThat(checks.sharedMemory().render()).contains("WARN", "use TCP");
  }
}
