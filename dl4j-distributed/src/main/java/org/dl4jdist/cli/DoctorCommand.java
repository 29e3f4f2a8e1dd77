package org.dl4jdist.cli;

import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import org.dl4jdist.collectives.ByteCollectives;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.backend.Backend;
import org.dl4jdist.collectives.rendezvous.Host;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.wire.Decoder;
import org.dl4jdist.collectives.wire.Encoder;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

@Command(
    name = "doctor",
    description = {
      "Checks this node and says what to fix.",
      "Started as a job (srun dl4j-dist doctor, or dl4j-dist run -n 2 org.dl4jdist.cli.Main doctor)"
          + " it checks every node, and the bandwidth between each pair of ranks."
    })
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class DoctorCommand implements Callable<Integer> {
  @Spec private CommandSpec spec;

  @Override
  public Integer call() {
    Settings settings = Settings.fromEnvironment();
    PrintWriter out = spec.commandLine().getOut();
    if (settings.size() == 1) {
      return print("This node, " + Host.name(), examineNode(settings), out) ? 0 : 1;
    }
    try (Communicator world = Backend.connect(settings)) {
      return examineJob(world, settings, out) ? 0 : 1;
    }
  }

  private static List<Finding> examineNode(Settings settings) {
    List<Finding> findings = new ArrayList<>(MathChecks.examine());
    findings.addAll(new NodeChecks(Path.of("/"), settings).examine());
    return findings;
  }

  /** The first rank of each node examines it, and rank 0 prints. Returns whether nothing failed. */
  static boolean examineJob(Communicator world, Settings settings, PrintWriter out) {
    List<Finding> own = world.localRank() == 0 ? examineNode(settings) : List.of();
    byte[] report = new Encoder().putString(Host.name()).putList(own, Finding::write).toBytes();
    List<byte[]> reports = ByteCollectives.allGather(world, report);
    Bandwidths bandwidths = Bandwidths.measure(world);
    if (world.rank() != 0) {
      return true;
    }
    boolean sound = true;
    for (int rank = 0; rank < reports.size(); rank++) {
      var in = new Decoder(reports.get(rank));
      String title = "The node of rank " + rank + ", " + in.getString();
      List<Finding> findings = in.getList(Finding::read);
      sound &= findings.isEmpty() || print(title, findings, out);
    }
    return print(bandwidths.table(), bandwidths.findings(), out) && sound;
  }

  private static boolean print(String title, List<Finding> findings, PrintWriter out) {
    out.println(title);
    out.println(findings.stream().map(Finding::render).collect(Collectors.joining()));
    out.flush();
    return findings.stream().noneMatch(finding -> finding.verdict() == Finding.Verdict.FAIL);
  }
}
