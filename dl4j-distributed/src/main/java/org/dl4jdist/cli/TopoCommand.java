package org.dl4jdist.cli;

import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import org.dl4jdist.collectives.settings.Log;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;
import org.dl4jdist.collectives.topology.Rings;
import org.dl4jdist.collectives.topology.Topology;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(name = "topo", description = "Shows a machine's GPUs and NICs, their paths and the rings.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class TopoCommand implements Callable<Integer> {
  static final String SOURCES =
      "NCCL's topology XML, the output of nvidia-smi topo -m, or a built-in machine:"
          + " nvswitch, cube-mesh or pcie.";

  @Spec private CommandSpec spec;

  @Parameters(
      arity = "0..1",
      paramLabel = "FILE",
      description = SOURCES + " Default: this machine.")
  private @Nullable String source;

  @Option(names = "--json", description = "Prints JSON.")
  private boolean json;

  @Option(names = "--svg", description = "Prints a drawing.")
  private boolean svg;

  @Option(names = "--xml", description = "Prints NCCL's topology XML.")
  private boolean xml;

  @Override
  public Integer call() throws IOException {
    if ((json && svg) || (xml && (json || svg))) {
      throw new IllegalArgumentException("give only one of --json, --svg and --xml");
    }
    Settings settings = Settings.fromEnvironment();
    Topology topology = source == null ? Topology.detect(settings) : load(source);
    PrintWriter out = spec.commandLine().getOut();
    if (xml) {
      out.print(topology.toXml());
    } else if (svg) {
      out.print(new TopologyDrawing(topology).svg());
    } else {
      var report =
          new TopologyReport(topology, Rings.CrossNic.values()[settings.get(Variable.CROSS_NIC)]);
      out.print(json ? report.json() : report.text());
    }
    out.flush();
    return ExitCode.OK;
  }

  /** A file wins over a built-in machine of the same name. */
  static Topology load(String source) {
    Path file = Path.of(source);
    if (Files.exists(file)) {
      return Topology.read(file);
    }
    return Topology.builtIn(source)
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    Log.printable(source)
                        + ": there is no such file; the built-in machines are "
                        + String.join(", ", Topology.builtInNames())));
  }
}
