package org.dl4jdist.notebook;

import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.RankFailedException;
import org.dl4jdist.collectives.settings.Variable;
import org.dl4jdist.group.LocalRanks;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.report.Tracer;
import org.jspecify.annotations.Nullable;

/**
 * Runs a lambda on several ranks of this machine, and returns what each of them returned. An
 * instance is immutable.
 *
 * <pre>{@code
 * MultiLayerNetwork trained = Ranks.of(2).call(world -> {
 *   try (var model = DistributedModel.wrap(network(), world)) {
 *     model.fit(data(), 5);
 *     return model.gather();
 *   }
 * }).get(0);
 * }</pre>
 *
 * <p>Each rank is a child JVM with the caller's class path. It gets a copy of the lambda, of what
 * the lambda captures, and of the variables, methods and classes that it uses from other cells. Its
 * output shows here. Interrupting the caller, or ending its JVM, ends the ranks.
 */
public final class Ranks {
  private static final String WEEK = "604800";

  private final int size;
  private final boolean threads;
  private final Map<String, String> variables;
  private final List<String> jvmFlags;

  /** What each rank computes. For a child JVM, the result must be serializable. */
  @FunctionalInterface
  public interface RankFunction<T extends @Nullable Object> extends Serializable {
    /** Runs one rank. The group is closed afterwards. */
    T apply(ProcessGroup world) throws Exception;
  }

  /** What each rank does. */
  @FunctionalInterface
  public interface RankAction extends Serializable {
    /** Runs one rank. The group is closed afterwards. */
    void run(ProcessGroup world) throws Exception;
  }

  private Ranks(int size, boolean threads, Map<String, String> variables, List<String> jvmFlags) {
    this.size = size;
    this.threads = threads;
    this.variables = Map.copyOf(variables);
    this.jvmFlags = List.copyOf(jvmFlags);
  }

  /** Describes a job of so many child JVMs. */
  public static Ranks of(int size) {
    if (size < 1) {
      throw new IllegalArgumentException("A job has at least one rank, not " + size);
    }
    return new Ranks(size, false, Map.of(), List.of());
  }

  /**
   * Makes the ranks threads of this JVM, where breakpoints reach them. They then share what the
   * lambda uses, so each must build its own network. Under a debugger, timeouts are off.
   */
  public Ranks asThreads() {
    return new Ranks(size, true, variables, jvmFlags);
  }

  /** Sets a variable, such as {@code NCCL_ALGO}, for all ranks. */
  public Ranks with(String variable, String value) {
    Map<String, String> changed = new HashMap<>(variables);
    changed.put(variable, value);
    return new Ranks(size, threads, changed, jvmFlags);
  }

  /** Sets flags, such as {@code -Xmx4g}, for the child JVMs. Threads have this JVM's. */
  public Ranks withJvmFlags(String... flags) {
    return new Ranks(size, threads, variables, List.of(flags));
  }

  /**
   * Traces the ranks' training into a file, as {@code run --trace} does.
   *
   * @throws IOException if the file cannot be written
   */
  public Ranks withTrace(Path file) throws IOException {
    Tracer.requireWritable(file);
    return with(Variable.TRACE.name(), file.toAbsolutePath().toString());
  }

  /**
   * Runs the job and returns each rank's result, in rank order.
   *
   * @throws IllegalArgumentException before any rank starts, naming what cannot be sent to them
   * @throws RankFailedException with the rank that failed first, and its stack
   * @throws DistributedException if this thread is interrupted
   */
  public <T extends @Nullable Object> List<T> call(RankFunction<T> function) {
    if (threads) {
      return callOnThreads(function);
    }
    try (var children = new Children(size, variables, jvmFlags)) {
      return children.call(function);
    } catch (IOException e) {
      throw new UncheckedIOException("Could not run the ranks: " + e, e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new DistributedException("Interrupted, so the ranks were ended", e);
    }
  }

  /** As {@link #call}, with no result. */
  public void run(RankAction action) {
    call(
        world -> {
          action.run(world);
          return true;
        });
  }

  private <T extends @Nullable Object> List<T> callOnThreads(RankFunction<T> function) {
    LocalRanks ranks = LocalRanks.of(size);
    if (ManagementFactory.getRuntimeMXBean().getInputArguments().toString().contains("jdwp")) {
      ranks = ranks.with(Variable.TIMEOUT.name(), WEEK).with(Variable.JOIN_TIMEOUT.name(), WEEK);
    }
    for (var variable : variables.entrySet()) {
      ranks = ranks.with(variable.getKey(), variable.getValue());
    }
    return ranks.call(
        world -> {
          try {
            return function.apply(world);
          } catch (RankFailedException echo) {
            throw echo;
          } catch (Exception | Error thrown) {
            world.abort(thrown);
            String report = "Rank " + world.rank() + " threw " + Kernel.describe(thrown);
            throw new RankFailedException(world.rank(), report, thrown);
          }
        });
  }
}
