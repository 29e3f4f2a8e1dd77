package org.dl4jdist.collectives.rendezvous;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import org.dl4jdist.collectives.rendezvous.Placement.Launcher;

/** The variables by which each launcher says who a process is. */
final class LauncherVariables {
  /** Slurm jobs take a port from here, below the range that Linux gives to outgoing sockets. */
  private static final int FIRST_SLURM_PORT = 20000;

  private static final int SLURM_PORTS = 9000;

  private final Map<String, String> environment;

  LauncherVariables(Map<String, String> environment) {
    this.environment = environment;
  }

  /** Launchers nest (torchrun or mpirun inside srun), so the innermost is asked first. */
  Placement placement() {
    if (has("RANK")) {
      boolean agent = text("TORCHELASTIC_USE_AGENT_STORE").equalsIgnoreCase("true");
      return place(
          agent ? Launcher.TORCHRUN : Launcher.ENVIRONMENT,
          "RANK",
          "WORLD_SIZE",
          "LOCAL_RANK",
          "LOCAL_WORLD_SIZE",
          text("TORCHELASTIC_RUN_ID"));
    }
    if (has("OMPI_COMM_WORLD_RANK")) {
      return place(
          Launcher.OPEN_MPI,
          "OMPI_COMM_WORLD_RANK",
          "OMPI_COMM_WORLD_SIZE",
          "OMPI_COMM_WORLD_LOCAL_RANK",
          "OMPI_COMM_WORLD_LOCAL_SIZE",
          text("PMIX_NAMESPACE") + text("OMPI_MCA_ess_base_jobid"));
    }
    // srun can set PMI_RANK too, but only Hydra counts the local ranks.
    if (has("PMI_RANK") && (has("MPI_LOCALNRANKS") || !has("SLURM_STEP_NUM_TASKS"))) {
      return place(
          Launcher.MPICH, "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS", hydraJob());
    }
    // A plain batch script has SLURM_PROCID too, but is no step.
    if (has("SLURM_PROCID") && has("SLURM_STEP_NUM_TASKS")) {
      return slurm();
    }
    if (has("JOB_COMPLETION_INDEX") && (has("WORLD_SIZE") || has("MASTER_ADDR"))) {
      return place(Launcher.KUBERNETES, "JOB_COMPLETION_INDEX", "WORLD_SIZE", "", "", "");
    }
    if (number("WORLD_SIZE", 1, Placement.MAX_SIZE).orElse(1) > 1) {
      throw new IllegalArgumentException(
          "WORLD_SIZE is set but RANK is not; give each process its own RANK, counting from 0");
    }
    return new Placement(
        Launcher.NONE, 0, 1, OptionalInt.of(0), true, "", Optional.empty(), Placement.DEFAULT_PORT);
  }

  private Placement place(
      Launcher launcher, String rank, String size, String localRank, String localSize, String job) {
    int ranks =
        number(size, 1, Placement.MAX_SIZE)
            .orElseThrow(
                () ->
                    new IllegalArgumentException(
                        rank + " is set but " + size + " is not; set it to the number of ranks"));
    int own = number(rank, 0, Placement.MAX_SIZE).orElseThrow();
    if (own >= ranks) {
      throw new IllegalArgumentException(
          "%s=%s is not valid: with %s=%s, ranks go from 0 to %s"
              .formatted(rank, own, size, ranks, ranks - 1));
    }
    return new Placement(
        launcher,
        own,
        ranks,
        number(localRank, 0, Placement.MAX_SIZE),
        number(localSize, 1, Placement.MAX_SIZE).orElse(1) == ranks,
        job,
        Optional.of(text("MASTER_ADDR")).filter(host -> !host.isEmpty()),
        number("MASTER_PORT", 1, 65535).orElse(Placement.DEFAULT_PORT));
  }

  private Placement slurm() {
    String job = text("SLURM_JOB_ID") + "." + text("SLURM_STEP_ID");
    Placement task =
        place(Launcher.SLURM, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", "", job);
    boolean oneMachine = text("SLURM_STEP_NUM_NODES").equals("1");
    Optional<String> host = task.masterHost();
    if (host.isEmpty() && !oneMachine && has("SLURM_STEP_NODELIST")) {
      host = Optional.of(firstHost(text("SLURM_STEP_NODELIST")));
    }
    int port =
        has("MASTER_PORT")
            ? task.masterPort()
            : FIRST_SLURM_PORT + Math.floorMod(job.hashCode(), SLURM_PORTS);
    return new Placement(
        Launcher.SLURM, task.rank(), task.size(), task.localRank(), oneMachine, job, host, port);
  }

  /** Returns the first host of a Slurm list: {@code r[1-2]n[07,09],x} starts with {@code r1n07}. */
  static String firstHost(String list) {
    StringBuilder host = new StringBuilder();
    boolean inBrackets = false;
    boolean skipping = false;
    for (int i = 0; i < list.length() && (inBrackets || list.charAt(i) != ','); i++) {
      char c = list.charAt(i);
      if (c == '[' || c == ']') {
        inBrackets = c == '[';
        skipping = false;
      } else if (inBrackets && (c == '-' || c == ',')) {
        skipping = true;
      } else if (!skipping) {
        host.append(c);
      }
    }
    return host.toString();
  }

  /** Hydra puts no job id in the environment, but all its proxies report to one mpirun's port. */
  private static String hydraJob() {
    Optional<ProcessHandle> ancestor = ProcessHandle.current().parent();
    for (; ancestor.isPresent(); ancestor = ancestor.get().parent()) {
      List<String> arguments = ancestor.get().info().arguments().map(List::of).orElse(List.of());
      int flag = arguments.indexOf("--control-port");
      if (flag >= 0 && flag + 1 < arguments.size()) {
        return arguments.get(flag + 1);
      }
    }
    return "";
  }

  private boolean has(String name) {
    return !text(name).isEmpty();
  }

  private String text(String name) {
    return environment.getOrDefault(name, "").strip();
  }

  private OptionalInt number(String name, int min, int max) {
    if (!has(name)) {
      return OptionalInt.empty();
    }
    String text = text(name);
    int value = text.matches("\\d{1,9}") ? Integer.parseInt(text) : -1;
    if (value < min || value > max) {
      throw new IllegalArgumentException(
          "%s=%.40s is not valid: use a whole number from %s to %s"
              .formatted(name, text.replaceAll("\\p{Cc}", "?"), min, max));
    }
    return OptionalInt.of(value);
  }
}
