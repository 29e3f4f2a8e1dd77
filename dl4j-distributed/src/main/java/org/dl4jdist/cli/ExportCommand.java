package org.dl4jdist.cli;

import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import org.dl4jdist.checkpoint.CheckpointInfo;
import org.dl4jdist.checkpoint.Export;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(name = "export", description = "Turns a checkpoint into one stock DL4J file.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class ExportCommand implements Callable<Integer> {
  @Spec private CommandSpec spec;

  @Parameters(
      index = "0",
      paramLabel = "DIR",
      description = "A checkpoint, or a folder of them, of which the newest is taken.")
  private Path checkpoint;

  @Parameters(index = "1", paramLabel = "FILE", description = "The file to write.")
  private Path file;

  @Option(
      names = "--safetensors",
      description = "Writes the weights alone, as safetensors. A FILE that ends so implies this.")
  private boolean safetensors;

  @Override
  public Integer call() throws IOException {
    CheckpointInfo exported =
        safetensors || file.toString().endsWith(".safetensors")
            ? Export.toSafetensors(checkpoint, file)
            : Export.toModelFile(checkpoint, file);
    spec.commandLine().getOut().println("Wrote " + file + " from " + exported);
    return ExitCode.OK;
  }
}
