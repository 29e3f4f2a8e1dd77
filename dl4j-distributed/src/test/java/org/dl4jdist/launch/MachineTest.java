package org.dl4jdist.launch;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.dl4jdist.collectives.settings.Settings;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** How a machine is divided among its ranks. */
class MachineTest {
  @TempDir private Path root;

  @Test
  void coresAndMemoryAreDivided() {
    assertThat(Share.of(32, 64L << 30, 4).jvmFlags(""))
        .contains(
            "-Xmx4096m",
            "-XX:ParallelGCThreads=8",
            "-Dorg.bytedeco.javacpp.maxbytes=" + (12L << 30));
    assertThat(Share.of(2, 1L << 30, 8).threads()).isEqualTo(1);
  }

  @Test
  void onlyARankWithNoCoreToSpareOptimizesLater() {
    assertThat(Share.of(2, 8L << 30, 2).jvmFlags("")).anyMatch(flag -> flag.contains("Tier4"));
    assertThat(Share.of(2, 8L << 30, 1).jvmFlags("")).noneMatch(flag -> flag.contains("Tier4"));
  }

  @Test
  void whatTheUserChoseIsLeftAlone() {
    assertThat(Share.of(2, 8L << 30, 2).jvmFlags("-Xms6g -XX:+UseZGC -XX:Tier4CompileThreshold=9"))
        .noneMatch(flag -> flag.startsWith("-X"));
  }

  @Test
  void theUsersClassPathAndFlagsWinAndOneRankWaitsForADebugger() throws Exception {
    var program = new Program("Main", List.of(), List.of("mine.jar"), List.of("-Dlast=1"));
    var options = new Job.Options(false, null, false, 1, 5005);
    var chosen = Map.of("OMP_NUM_THREADS", "5", "OPENBLAS_CORETYPE", "Haswell");
    var job = new Job(program, Node.alone(2), chosen, options);
    var command = new RankCommand(job, Settings.defaults(), root);

    ProcessBuilder first = command.of(job, 0, root);
    assertThat(String.join(" ", first.command()))
        .contains("-Dlast=1 -cp mine.jar")
        .doesNotContain("-agentlib");
    assertThat(first.environment()).containsAllEntriesOf(chosen);
    assertThat(command.of(job, 1, root).command())
        .anyMatch(flag -> flag.endsWith("suspend=y,address=127.0.0.1:5005"));
  }

  @Test
  void onlyAProcessorWithAllOfAvx512GetsItsKernels() throws IOException {
    String some = "model\t: 17\nflags\t\t: fpu avx2 avx512f avx512cd";
    write("some", some + "\n");
    write("all", some + " avx512dq avx512bw avx512vl\n");
    write("arm", "Features\t: fp asimd\n");

    assertThat(BlasKernels.forProcessor(root.resolve("all"))).contains("SkylakeX");
    for (String other : List.of("some", "arm", "missing")) {
      assertThat(BlasKernels.forProcessor(root.resolve(other))).as(other).isEmpty();
    }
  }

  @Test
  void aRankGetsTheAllowedCoresNextToItsGpu() throws IOException {
    write("proc/self/status", "Name:\tjava\nCpus_allowed_list:\t0-6\nMems_allowed_list:\t0-1\n");
    addGpu("0000:81:00.0", "GPU-bb22", "4-7");
    addGpu("0000:03:00.0", "GPU-aa11", "0-1,3");
    addGpu("0000:c1:00.0", "GPU-cc33", "0-7");

    Gpus all = new Gpus(root, Optional.empty());
    assertThat(all.coresNear(0)).contains("0,1,3");
    assertThat(all.coresNear(1)).contains("4,5,6");
    assertThat(all.coresNear(2)).isEmpty();
    assertThat(all.coresNear(3)).contains("0,1,3");
    assertThat(new Gpus(root, Optional.of("1,0")).coresNear(0)).contains("4,5,6");
    assertThat(new Gpus(root, Optional.of("0,GPU-bb")).coresNear(1)).contains("4,5,6");
    assertThat(new Gpus(root, Optional.of("")).coresNear(0)).isEmpty();
  }

  private void addGpu(String busId, String uuid, String cores) throws IOException {
    write("proc/driver/nvidia/gpus/" + busId + "/information", "GPU UUID: \t " + uuid + "\n");
    write("sys/bus/pci/devices/" + busId + "/local_cpulist", cores + "\n");
  }

  private void write(String name, String text) throws IOException {
    Files.createDirectories(root.resolve(name).getParent());
    Files.writeString(root.resolve(name), text);
  }
}
