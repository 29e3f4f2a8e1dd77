package org.dl4jdist.group;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import org.dl4jdist.collectives.backend.ThreadRanks;
import org.dl4jdist.collectives.settings.Settings;
import org.jspecify.annotations.Nullable;

/**
 * Runs a job's ranks as threads of this JVM, where breakpoints and tests reach them. They use the
 * same transports as processes do. An instance is immutable.
 *
 * <pre>{@code
 * List<Integer> ranks = LocalRanks.of(4).call(world -> world.rank());
 * }</pre>
 */
public final class LocalRanks {
  private static final Duration DEFAULT_LIMIT = Duration.ofDays(365);

  private final int size;
  private final Map<String, IntFunction<String>> variables;
  private final Duration limit;

  /** What each rank computes. */
  @FunctionalInterface
  public interface RankFunction<T extends @Nullable Object> {
    /** Runs one rank. The group is closed afterwards. */
    T apply(ProcessGroup world) throws Exception;
  }

  /** What each rank does. */
  @FunctionalInterface
  public interface RankAction {
    /** Runs one rank. The group is closed afterwards. */
    void run(ProcessGroup world) throws Exception;
  }

  private LocalRanks(int size, Map<String, IntFunction<String>> variables, Duration limit) {
    this.size = size;
    this.variables = Map.copyOf(variables);
    this.limit = limit;
  }

  /** Describes a job of so many ranks, with the settings of this process's environment. */
  public static LocalRanks of(int size) {
    return new LocalRanks(size, Map.of(), DEFAULT_LIMIT);
  }

  /** Sets a variable, such as {@code NCCL_SHM_DISABLE}, for all ranks. */
  public LocalRanks with(String variable, String value) {
    return with(variable, rank -> value);
  }

  /** Sets a variable rank by rank. {@code NCCL_HOSTID}, for one, puts ranks on pretended nodes. */
  public LocalRanks with(String variable, IntFunction<String> valueForRank) {
    Map<String, IntFunction<String>> changed = new HashMap<>(variables);
    changed.put(variable, valueForRank);
    return new LocalRanks(size, changed, limit);
  }

  /** Limits the time for the whole job. Each call in it has its own timeout in any case. */
  public LocalRanks within(Duration limit) {
    return new LocalRanks(size, variables, limit);
  }

  /**
   * Runs the job and returns each rank's result, in rank order. If a rank throws, the others are
   * stopped and its exception is thrown here; a checked one is wrapped.
   */
  public <T extends @Nullable Object> List<T> call(RankFunction<T> function) {
    List<Settings> ranks =
        withVariables(Settings.fromEnvironment()).forThreads(size).stream()
            .map(this::withVariables)
            .toList();
    return ThreadRanks.call(
        ranks, limit, world -> function.apply(ProcessGroup.of(world, ranks.get(world.rank()))));
  }

  /** As {@link #call}, with no result. */
  public void run(RankAction action) {
    call(
        world -> {
          action.run(world);
          return true;
        });
  }

  private Settings withVariables(Settings settings) {
    Settings.Builder builder = settings.toBuilder();
    variables.forEach((name, value) -> builder.set(name, value.apply(settings.rank())));
    return builder.build();
  }
}
