package org.dl4jdist.collectives.cuda;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Device;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.collectives.engine.Ranks;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * A job in a JVM that lacks some part of CUDA: it is refused the GPU, and goes on with the host.
 */
class MissingCudaTest {
  @TempDir Path folder;

  @Test
  void withNoJcuda() throws Exception {
    assertThat(refusal(without("jcuda")))
        .startsWith("CUDA needs JCuda, which is not on the class path");
  }

  @Test
  void withNoJcudaNatives() throws Exception {
    assertThat(refusal(without("jcuda-natives"))).startsWith("JCuda's native library could not");
  }

  @Test
  void withNoDriver() throws Exception {
    ProcessBuilder jvm = StandIn.jvm(MissingCudaTest.class);
    jvm.environment().remove("LD_LIBRARY_PATH");
    jvm.environment().put("CUDA_VISIBLE_DEVICES", "");
    String refusal = refusal(jvm);
    assumeTrue(!refusal.contains("found no GPU"), "this machine has the driver of a real GPU");
    assertThat(refusal).startsWith("CUDA needs NVIDIA's driver, but libcuda.so.1 was not found");
  }

  @Test
  void withTooOldADriver() throws Exception {
    ProcessBuilder jvm = StandIn.jvm(MissingCudaTest.class);
    jvm.environment().put("STAND_IN_DRIVER_VERSION", "10020");
    assertThat(refusal(jvm)).contains("supports CUDA 10.2, but 11.1 or later is needed");
  }

  @Test
  void withEveryGpuHidden() throws Exception {
    ProcessBuilder jvm = StandIn.jvm(MissingCudaTest.class);
    jvm.environment().put("CUDA_VISIBLE_DEVICES", "-1");
    assertThat(refusal(jvm))
        .isEqualTo("NVIDIA's driver found no GPU (CUDA_VISIBLE_DEVICES is '-1')");
  }

  private static ProcessBuilder without(String jar) throws Exception {
    ProcessBuilder jvm = StandIn.jvm(MissingCudaTest.class);
    jvm.environment()
        .compute(
            "CLASSPATH",
            (name, all) ->
                Arrays.stream(all.split(File.pathSeparator))
                    .filter(entry -> !new File(entry).getName().startsWith(jar))
                    .collect(joining(File.pathSeparator)));
    return jvm;
  }

  /**
   * Checks that the library prints nothing about CUDA and leaves no file, and returns its message.
   */
  private String refusal(ProcessBuilder jvm) throws Exception {
    Path output = folder.resolve("output");
    Path temporary = Files.createDirectory(folder.resolve("tmp"));
    jvm.command().add(1, "-Djava.io.tmpdir=" + temporary);
    Process process = jvm.redirectErrorStream(true).redirectOutput(output.toFile()).start();
    try {
      assertThat(process.waitFor(3, TimeUnit.MINUTES)).isTrue();
    } finally {
      process.destroyForcibly();
    }
    List<String> lines = Files.readAllLines(output);
    assertThat(process.exitValue()).as("%s", lines).isZero();
    assertThat(lines).endsWith("sum 2");
    assertThat(temporary).isDirectoryNotContaining("glob:**/*{jcuda,JCuda}*");
    List<String> aboutCuda =
        lines.stream().filter(line -> line.matches("(?i).*(cuda|gpu).*")).toList();
    assertThat(aboutCuda).singleElement().asString().startsWith("refused: ");
    return aboutCuda.get(0).substring("refused: ".length());
  }

  public static void main(String[] arguments) {
    Ranks.of(2)
        .run(
            world -> {
              Buffer onGpu = Buffer.at(0, 0, ElementType.INT32, Device.cuda(0), null);
              try {
                world.run(Call.allReduce(onGpu, onGpu, ReduceOp.SUM));
              } catch (CudaException e) {
                print(world.rank(), "refused: " + e.getMessage());
              }
              Buffer sum = Ranks.ints(1, 1);
              world.run(Call.allReduce(sum, sum, ReduceOp.SUM));
              print(world.rank(), "sum " + Ranks.read(sum)[0]);
            });
  }

  private static void print(int rank, String line) {
    if (rank == 0) {
      System.out.println(line);
    }
  }
}
