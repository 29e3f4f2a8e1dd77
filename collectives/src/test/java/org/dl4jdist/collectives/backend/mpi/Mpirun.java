package org.dl4jdist.collectives.backend.mpi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** A real MPI and one of its transports. {@code .ci/parts/backends} installs them. */
public enum Mpirun {
  OPEN_MPI("openmpi", "--oversubscribe --bind-to none --mca pml ob1 --mca btl self,sm"),
  OPEN_MPI_UCX(
      "openmpi",
      "--oversubscribe --bind-to none --mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any"),
  OPEN_MPI_LIBFABRIC(
      "openmpi",
      "--oversubscribe --bind-to none --mca pml cm --mca mtl ofi"
          + " --mca opal_common_ofi_provider_include tcp;ofi_rxm"),
  MPICH("mpich", "-launcher fork -hosts 127.0.0.1");

  /** How a job ended, and all that it printed. */
  public record Result(int status, String output) {}

  private final String installation;
  private final String flags;

  Mpirun(String installation, String flags) {
    this.installation = installation;
    this.flags = flags;
  }

  /** Returns the folder that holds this MPI's bin, include and lib. */
  public Path prefix() {
    String prefix = System.getProperty("prefix." + installation);
    assumeTrue(prefix != null, "needs -Dprefix." + installation);
    return Path.of(prefix);
  }

  /** Runs a main class on so many ranks with the mpi backend. */
  public Result run(int ranks, Map<String, String> variables, Class<?> main, String... arguments)
      throws IOException, InterruptedException {
    List<String> command = new ArrayList<>(List.of(prefix().resolve("bin/mpirun").toString()));
    command.addAll(List.of(flags.split(" ")));
    command.addAll(List.of("-n", Integer.toString(ranks), "env"));
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", main.getName()));
    command.addAll(List.of(arguments));
    Path log = Files.createTempFile("mpirun", ".log");
    var builder =
        new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile());
    Map<String, String> environment = builder.environment();
    environment.put("CLASSPATH", System.getProperty("java.class.path"));
    environment.put("PATH", prefix().resolve("bin") + ":" + environment.get("PATH"));
    environment.put("DL4J_DIST_BACKEND", "mpi");
    environment.put("DL4J_DIST_TIMEOUT", "120");
    environment.put("OMPI_ALLOW_RUN_AS_ROOT", "1");
    environment.put("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
    // UCX's own default, which conda-forge's build changes to one that hides a crash of the JVM.
    environment.put("UCX_HANDLE_ERRORS", "bt");
    environment.putAll(variables);
    Process process = builder.start();
    try {
      process.getOutputStream().close();
      boolean ended = process.waitFor(5, TimeUnit.MINUTES);
      String output = Files.readString(log);
      assertThat(ended).as("mpirun ended; it printed:%n%s", output).isTrue();
      return new Result(process.exitValue(), output);
    } finally {
      process.descendants().forEach(ProcessHandle::destroyForcibly);
      process.destroyForcibly();
      Files.delete(log);
    }
  }
}
