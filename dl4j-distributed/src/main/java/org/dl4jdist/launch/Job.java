package org.dl4jdist.launch;

import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * All that a node needs to start its ranks.
 *
 * @param environment variables for every rank, on top of those that it inherits
 */
public record Job(Program program, Node node, Map<String, String> environment, Options options) {
  /**
   * How ranks are started and shown.
   *
   * @param quiet whether to hide the output of all ranks but 0
   * @param logDirectory where each rank's output goes; only rank 0's is then shown as well
   * @param bind whether to keep each rank on the cores next to its GPU
   * @param debugRank the rank that waits for a debugger on {@code debugPort}, or -1
   */
  public record Options(
      boolean quiet, @Nullable String logDirectory, boolean bind, int debugRank, int debugPort) {
    /** All output shown, ranks bound, and no debugger. */
    public static final Options DEFAULT = new Options(false, null, true, -1, 0);
  }

  /** Copies the environment. */
  public Job {
    environment = Map.copyOf(environment);
  }

  Job on(Node other) {
    return new Job(program, other, environment, options);
  }

  Job with(String variable, Object value) {
    Map<String, String> changed = new HashMap<>(environment);
    changed.put(variable, value.toString());
    return new Job(program, node, changed, options);
  }

  /** Returns the value that ranks will see, or "" if the variable is unset. */
  String variable(String name) {
    return environment.getOrDefault(name, System.getenv().getOrDefault(name, ""));
  }

  /** Leaves out the environment, which holds the job's secret. */
  @Override
  public String toString() {
    return program + " on " + node;
  }
}
