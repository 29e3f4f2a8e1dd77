package org.dl4jdist.cli;

import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.dl4jdist.checkpoint.ModelFile;
import org.dl4jdist.collectives.settings.Settings;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(name = "plan", description = "Predicts how a job would run, without running it.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class PlanCommand implements Callable<Integer> {
  @Spec private CommandSpec spec;

  @Option(
      names = "--model",
      paramLabel = "FILE",
      description =
          "Predicts memory and traffic under each strategy, for a DL4J model file, its configuration's JSON, or a checkpoint.")
  private @Nullable Path model;

  @Option(
      names = {"--np", "-n"},
      paramLabel = "N",
      description = "With --model: the number of ranks.")
  private @Nullable Integer ranks;

  @Option(
      names = "--batch",
      paramLabel = "N",
      defaultValue = "32",
      description = "With --model: examples a rank. Default: 32.")
  private int batch;

  @Option(
      names = "--input",
      paramLabel = "SHAPE",
      description =
          "With --model: one example's shape, where the first layer does not say: FEATURES, FEATURESxSTEPS or CHANNELSxHEIGHTxWIDTH. Once for each input.")
  private List<String> inputs = new ArrayList<>();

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
      description = "So many machines; with --topo, each has one rank a GPU. Default: 1.")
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
  public Integer call() throws IOException {
    PrintWriter out = spec.commandLine().getOut();
    if (model != null && ranks != null && topology == null) {
      var plan = new ModelPlan(ModelFile.read(model), ranks, nodes, batch, inputs);
      out.print(json ? plan.json() : plan.text());
    } else if (topology != null && model == null) {
      var plan =
          new NetworkPlan(
              TopoCommand.load(topology), nodes, collective, Settings.fromEnvironment());
      out.print(json ? plan.json() : plan.text());
    } else {
      throw new IllegalArgumentException(
          "give either --model FILE with --np N, or --topo FILE, for example --topo nvswitch");
    }
    out.flush();
    return ExitCode.OK;
  }
}
