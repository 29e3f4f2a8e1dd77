package org.dl4jdist.collectives.rendezvous;

import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * What a launcher tells a process about its place in the job.
 *
 * @param launcher which launcher started the process
 * @param rank the process's rank
 * @param size the number of ranks
 * @param localRank its index among the ranks of its machine, if the launcher says
 * @param oneMachine whether the launcher says that all ranks are on this machine
 * @param job text that is equal for the ranks of one job; empty if the launcher gives none
 * @param masterHost the host at which the ranks meet, if one is known
 * @param masterPort the port at which they meet there
 */
public record Placement(
    Launcher launcher,
    int rank,
    int size,
    OptionalInt localRank,
    boolean oneMachine,
    String job,
    Optional<String> masterHost,
    int masterPort) {

  /** The most ranks in a job. */
  public static final int MAX_SIZE = 1 << 16;

  /** The port at which ranks meet when {@code MASTER_PORT} is unset; torchrun's default. */
  public static final int DEFAULT_PORT = 29500;

  /** The ways to start a job. */
  public enum Launcher {
    /** No launcher: a group of one. */
    NONE,
    /** {@code RANK} and {@code WORLD_SIZE}, set by {@code dl4j-dist run} or by hand. */
    ENVIRONMENT,
    /** torchrun, whose agent holds {@code MASTER_PORT} and serves its own store there. */
    TORCHRUN,
    /** Open MPI's {@code mpirun}. */
    OPEN_MPI,
    /** MPICH's {@code mpirun}, and others built on Hydra. */
    MPICH,
    /** Slurm's {@code srun}. */
    SLURM,
    /** A Kubernetes Indexed Job. */
    KUBERNETES
  }

  /**
   * Reads the variables of whichever launcher started the process.
   *
   * @throws IllegalArgumentException if they are incomplete or contradict each other
   */
  public static Placement of(Map<String, String> environment) {
    return new LauncherVariables(environment).placement();
  }
}
