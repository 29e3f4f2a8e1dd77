package org.dl4jdist.launch;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.dl4jdist.group.ProcessGroup;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

public class CudaFlagTest {
  @Test
  void aJobThatAsksForCudaDoesNotRunWithoutAGpu(@TempDir Path folder) throws Exception {
    CommandRun.Result result =
        CommandRun.run(
            folder,
            "run",
            "--cuda",
            "-x",
            "CUDA_VISIBLE_DEVICES=-1",
            "-n",
            "1",
            "-J-XX:TieredStopAtLevel=1",
            getClass().getName());

    assertThat(result.status()).isNotZero();
    assertThat(result.out()).isEmpty();
    assertThat(result.err()).containsPattern("CudaException: .*(NVIDIA's driver|JCuda)");
  }

  public static void main(String[] arguments) {
    try (ProcessGroup world = ProcessGroup.init()) {
      System.out.println("running on " + world.size());
    }
  }
}
