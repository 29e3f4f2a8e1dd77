package org.dl4jdist.cli;

import java.io.PrintWriter;
import org.dl4jdist.collectives.settings.Settings;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(name = "plan", description = "Predicts how a job would run, without running it.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class PlanCommand implements Runnable {
  @Spec private CommandSpec spec;

  @Option(
      names = "--topo",
      paramLabel = "FILE",
      description =
          "Predicts a collective's algorithm and time for each size. " + TopoCommand.SOURCES)
  private @Nullable String topology;

  @Option(
      names = "--nodes",
      paramLabel = "N",
      defaultValue = "1",
      description = "With --topo: so many such machines, with one rank a GPU. Default: 1.")
  private int nodes;

  @Option(
      names = "--collective",
      paramLabel = "NAME",
      defaultValue = "all_reduce",
      description = "With --topo: the collective. Default: all_reduce.")
  private String collective;

  @Option(names = "--json", description = "Prints JSON.")
  private boolean json;

  @Override
  public void run() {
    if (topology == null) {
      throw new IllegalArgumentException("give --topo FILE, for example --topo nvswitch");
    }
    var plan =
        new NetworkPlan(TopoCommand.load(topology), nodes, collective, Settings.fromEnvironment());
    PrintWriter out = spec.commandLine().getOut();
    out.print(json ? plan.json() : plan.text());
    out.flush();
  }
}
