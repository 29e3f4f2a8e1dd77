package org.dl4jdist.cli;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.dl4jdist.collectives.settings.Variable;
import org.dl4jdist.report.Tracer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.IModelTransformer;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "run",
    description = "Starts a program on several ranks, with the library and DL4J on the class path.",
    customSynopsis = "dl4j-dist run -n N [OPTION...] (File.java | MainClass) [ARGUMENT...]",
    modelTransformer = RunCommand.FlagsEndAtProgram.class)
final class RunCommand implements Callable<Integer> {
  // In `bench` these two letters are nccl-tests', so the shared options cannot have them.
  @Option(names = "-n", paramLabel = "N", description = "Short for --np.")
  private @Nullable String ranks;

  @Option(names = "-J", paramLabel = "FLAG", description = "Short for --jvm: -J-Xmx4g.")
  private List<String> jvmFlags = List.of();

  @Option(names = "--cuda", description = "Train on GPUs, with ND4J's CUDA backend.")
  private boolean cuda;

  @Option(
      names = "--trace",
      paramLabel = "FILE",
      description = "Write a Chrome trace of the training, and an HTML report beside it.")
  private @Nullable Path trace;

  @Mixin private LaunchOptions launch = new LaunchOptions();

  @Parameters(index = "0", paramLabel = "PROGRAM", description = "A .java file or a class's name.")
  private String program = "";

  @Parameters(index = "1..*", paramLabel = "ARGUMENT", description = "The program's arguments.")
  private List<String> arguments = List.of();

  @Override
  public Integer call() throws IOException, InterruptedException {
    if (ranks != null) {
      launch.nodes.ranksPerNode = ranks;
    }
    launch.jvmFlags = Stream.concat(launch.jvmFlags.stream(), jvmFlags.stream()).toList();
    if (cuda) {
      // Streams that share one of the GPU's queues, of which there are 8 otherwise, run in turn.
      String queues = System.getenv().getOrDefault("CUDA_DEVICE_MAX_CONNECTIONS", "32");
      Stream<String> implied =
          Stream.of("DL4J_DIST_CUDA=1", "CUDA_DEVICE_MAX_CONNECTIONS=" + queues);
      launch.variables = Stream.concat(implied, launch.variables.stream()).toList();
    }
    if (trace != null) {
      Tracer.requireWritable(trace);
      Stream<String> implied = Stream.of(Variable.TRACE.name() + "=" + trace.toAbsolutePath());
      launch.variables = Stream.concat(launch.variables.stream(), implied).toList();
    }
    return launch.launch(program, arguments);
  }

  /** Whatever follows the program is its own, even if it looks like one of our flags. */
  static final class FlagsEndAtProgram implements IModelTransformer {
    @Override
    public CommandSpec transform(CommandSpec spec) {
      spec.parser().stopAtPositional(true);
      return spec;
    }
  }
}
