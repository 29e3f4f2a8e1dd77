package org.dl4jdist.examples;

import picocli.CommandLine;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParameterException;

/** Reads an example's flags, so that rank 0 alone answers {@code --help} or a bad one. */
public final class Flags {
  private Flags() {}

  /** Fills picocli's {@code @Option} fields, and returns false if only help was asked for. */
  public static boolean read(Object example, String[] args) {
    var line = new CommandLine(example);
    line.getCommandSpec()
        .addOption(
            OptionSpec.builder("-h", "--help").usageHelp(true).description("Show this.").build());
    boolean speaks = System.getenv().getOrDefault("RANK", "0").equals("0");
    try {
      line.parseArgs(args);
    } catch (ParameterException e) {
      if (speaks) {
        System.err.println(e.getMessage());
        line.usage(System.err);
      }
      System.exit(CommandLine.ExitCode.USAGE);
    }
    if (line.isUsageHelpRequested() && speaks) {
      line.usage(System.out);
    }
    return !line.isUsageHelpRequested();
  }
}
