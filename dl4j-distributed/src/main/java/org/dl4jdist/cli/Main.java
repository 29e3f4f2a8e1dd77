package org.dl4jdist.cli;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.util.Objects;
import org.dl4jdist.collectives.DistributedException;
import picocli.AutoComplete;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/**
 * The root of the command line. A subcommand refuses bad input by throwing an {@link
 * IllegalArgumentException} or an {@link IOException}, whose message is all that the user sees.
 */
@Command(
    name = "dl4j-dist",
    description = "Trains one Deeplearning4j model on many processes, GPUs and machines.",
    scope = ScopeType.INHERIT,
    mixinStandardHelpOptions = true,
    versionProvider = Main.Version.class,
    sortOptions = false,
    usageHelpWidth = 100,
    abbreviateSynopsis = true,
    subcommands = {
      RunCommand.class,
      BenchCommand.class,
      TopoCommand.class,
      PlanCommand.class,
      ExportCommand.class,
      ClasspathCommand.class,
      DoctorCommand.class,
      StatusCommand.class,
    })
public final class Main {
  private Main() {}

  /** Runs one command and exits with its status: 2 for bad input, 1 for another failure. */
  public static void main(String[] args) {
    System.exit(commandLine().execute(args));
  }

  static CommandLine commandLine() {
    var completion = new CommandLine(new AutoComplete.GenerateCompletion());
    completion
        .getCommandSpec()
        .name("completion")
        .usageMessage()
        .description("Prints completion for bash and zsh: source <(dl4j-dist completion)");
    return new CommandLine(new Main())
        .addSubcommand("completion", completion)
        .setExpandAtFiles(false)
        .setCaseInsensitiveEnumValuesAllowed(true)
        .setParameterExceptionHandler(Main::badUsage)
        .setExecutionExceptionHandler(Main::failure);
  }

  private static int badUsage(ParameterException problem, String[] args) {
    CommandLine command = problem.getCommandLine();
    String name = command.getCommandSpec().qualifiedName();
    command.getErr().println(name + ": " + problem.getMessage());
    UnmatchedArgumentException.printSuggestions(problem, command.getErr());
    command.getErr().println("See '" + name + " --help'.");
    return ExitCode.USAGE;
  }

  private static int failure(Exception thrown, CommandLine command, ParseResult parsed)
      throws Exception {
    Throwable problem =
        thrown instanceof UncheckedIOException ? Objects.requireNonNull(thrown.getCause()) : thrown;
    boolean badInput = problem instanceof IllegalArgumentException;
    if (!badInput && !(problem instanceof IOException || problem instanceof DistributedException)) {
      throw thrown;
    }
    String reason =
        problem instanceof NoSuchFileException
            ? ": no such file"
            : problem instanceof AccessDeniedException ? ": permission denied" : "";
    String name = command.getCommandSpec().qualifiedName();
    command.getErr().println(name + ": " + problem.getMessage() + reason);
    return badInput ? ExitCode.USAGE : ExitCode.SOFTWARE;
  }

  static final class Version implements IVersionProvider {
    @Override
    public String[] getVersion() {
      String version = Main.class.getPackage().getImplementationVersion();
      return new String[] {
        "dl4j-dist " + Objects.requireNonNullElse(version, "(not packaged)"),
        "Java " + Runtime.version()
      };
    }
  }
}
