package org.dl4jdist.collectives.settings;

import java.math.BigDecimal;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;
import java.util.stream.IntStream;
import org.dl4jdist.collectives.rendezvous.Placement;
import org.dl4jdist.collectives.rendezvous.Store;
import org.jspecify.annotations.Nullable;

/**
 * All that a rank is told from outside: its place in the job and the value of every {@link
 * Variable}. Immutable. A bad value is refused when the settings are built, not when it is used.
 */
public final class Settings {
  /** The longest value of a variable, in characters. */
  public static final int MAX_VALUE_LENGTH = 4096;

  private static final Duration THREAD_START_TIME = Duration.ofMinutes(2);

  private final Map<String, String> environment;
  private final Map<Variable<?>, Object> values = new HashMap<>();
  private final Placement placement;
  private final @Nullable Store store;

  private Settings(Builder builder) {
    environment = Map.copyOf(builder.environment);
    store = builder.store;
    for (Variable<?> variable : Variable.all()) {
      String text = environment.getOrDefault(variable.name(), "").strip();
      if (text.length() > MAX_VALUE_LENGTH) {
        throw new IllegalArgumentException(
            variable + " is longer than the limit of " + MAX_VALUE_LENGTH + " characters");
      }
      if (!text.isEmpty()) {
        values.put(variable, variable.parse(text));
      }
    }
    placement = Placement.of(environment);
  }

  /** Returns the settings of this process's environment. */
  public static Settings fromEnvironment() {
    return from(System.getenv());
  }

  /**
   * Returns the settings of an environment.
   *
   * @throws IllegalArgumentException if a value is not valid; the message says what would be
   */
  public static Settings from(Map<String, String> environment) {
    return builder().environment(environment).build();
  }

  /** Returns the defaults, for a group of one. */
  public static Settings defaults() {
    return builder().build();
  }

  /** Returns a builder that starts from the defaults, not from the environment. */
  public static Builder builder() {
    return new Builder();
  }

  /** Returns a builder that starts from these settings. */
  public Builder toBuilder() {
    Builder builder = builder().environment(environment);
    builder.store = store;
    return builder;
  }

  /**
   * Returns these settings for each rank of a new job whose ranks are threads of this JVM. They
   * meet in memory and listen on free loopback ports, so any number of such jobs can run at once.
   */
  public List<Settings> forThreads(int size) {
    if (size < 1) {
      throw new IllegalArgumentException("A job needs at least one rank, not " + size);
    }
    Builder job = toBuilder().store(Store.inMemory()).token(UUID.randomUUID().toString());
    job.size(size).set("LOCAL_WORLD_SIZE", size);
    if (!isSet(Variable.JOIN_TIMEOUT) && timeout().compareTo(THREAD_START_TIME) < 0) {
      job.set(Variable.JOIN_TIMEOUT, THREAD_START_TIME);
    }
    return IntStream.range(0, size)
        .mapToObj(rank -> job.rank(rank).set("LOCAL_RANK", rank).build())
        .toList();
  }

  /** Returns the value of a variable, or its default. */
  @SuppressWarnings("unchecked") // Each value was made by its own variable's parser.
  public <T> T get(Variable<T> variable) {
    return (T) values.getOrDefault(variable, variable.fallback());
  }

  /** Returns whether a variable was given a value. */
  public boolean isSet(Variable<?> variable) {
    return values.containsKey(variable);
  }

  /** Returns the text of any variable, such as one that another library defines. */
  public Optional<String> text(String name) {
    return Optional.ofNullable(environment.get(name));
  }

  /** Returns what the launcher said about this rank's place in the job. */
  public Placement placement() {
    return placement;
  }

  /** Returns this process's rank. */
  public int rank() {
    return placement.rank();
  }

  /** Returns the number of ranks in the job. */
  public int size() {
    return placement.size();
  }

  /** Returns the value of {@link Variable#TIMEOUT}. */
  public Duration timeout() {
    return get(Variable.TIMEOUT);
  }

  /** Returns the store that was given to the builder, through which the ranks then meet. */
  public Optional<Store> store() {
    return Optional.ofNullable(store);
  }

  /** Returns this rank's log for one subsystem. */
  public Log log(Log.Subsystem subsystem) {
    return new Log(this, subsystem);
  }

  /** Returns, in a canonical form, the value of each variable on which all ranks must agree. */
  public Map<String, String> shared() {
    Map<String, String> shared = new TreeMap<>();
    for (Variable<?> variable : Variable.all()) {
      if (variable.mustAgree()) {
        Object value = get(variable);
        shared.put(
            variable.name(),
            value instanceof Optional<?> optional
                ? optional.map(Object::toString).orElse("unset")
                : value.toString());
      }
    }
    return shared;
  }

  /** Returns a sentence for each value that NCCL knows and this library has to pass over. */
  public List<String> warnings() {
    List<String> warnings = new ArrayList<>();
    for (Variable<?> variable : Variable.all()) {
      if (get(variable) instanceof Selection selection && !selection.lacking().isEmpty()) {
        warnings.add(
            "%s names %s, which NCCL has and this library lacks; falling back to %s"
                .formatted(variable, String.join(", ", selection.lacking()), selection));
      }
    }
    return warnings;
  }

  /** Returns the names of the NCCL variables that are set and have no effect on the engine. */
  public List<String> ignored() {
    return environment.keySet().stream()
        .filter(name -> name.startsWith("NCCL_"))
        .filter(name -> Variable.all().stream().noneMatch(known -> known.name().equals(name)))
        .sorted()
        .toList();
  }

  /** Lists the variables that are set, without the secret. */
  @Override
  public String toString() {
    List<String> parts = new ArrayList<>(List.of("rank " + rank() + " of " + size()));
    for (Variable<?> variable : Variable.all()) {
      if (isSet(variable)) {
        boolean secret = variable.equals(Variable.TOKEN);
        parts.add(variable + "=" + (secret ? "(hidden)" : environment.get(variable.name())));
      }
    }
    return String.join(", ", parts);
  }

  /** Collects settings under the names of their variables; a later value replaces an earlier. */
  public static final class Builder {
    private final Map<String, String> environment = new HashMap<>();
    private @Nullable Store store;

    private Builder() {}

    /** Takes every variable of an environment. */
    public Builder environment(Map<String, String> variables) {
      environment.putAll(variables);
      return this;
    }

    /** Sets a variable by name, to a {@link Duration} or to a value whose text is in its syntax. */
    public Builder set(String name, Object value) {
      environment.put(
          name,
          value instanceof Duration time
              ? BigDecimal.valueOf(time.toNanos(), 9).stripTrailingZeros().toPlainString()
              : value.toString());
      return this;
    }

    /** Sets a variable, to a {@link Duration} or to a value whose text is in its syntax. */
    public Builder set(Variable<?> variable, Object value) {
      return set(variable.name(), value);
    }

    /** Sets this process's rank. */
    public Builder rank(int rank) {
      return set("RANK", rank);
    }

    /** Sets the number of ranks. */
    public Builder size(int size) {
      return set("WORLD_SIZE", size);
    }

    /** Sets the address at which rank 0 waits for the others. */
    public Builder master(String host, int port) {
      return set("MASTER_ADDR", host).set("MASTER_PORT", port);
    }

    /** Makes the ranks meet through a file that all of them can see. */
    public Builder rendezvousFile(Path file) {
      return set(Variable.RENDEZVOUS_FILE, file);
    }

    /** Makes the ranks meet through a store, which stays the caller's to close. */
    public Builder store(Store store) {
      this.store = store;
      return this;
    }

    /** Sets {@link Variable#TIMEOUT}. */
    public Builder timeout(Duration timeout) {
      return set(Variable.TIMEOUT, timeout);
    }

    /** Sets the job's secret. */
    public Builder token(String token) {
      return set(Variable.TOKEN, token);
    }

    /** Sets the name of the backend. */
    public Builder backend(String name) {
      return set(Variable.BACKEND, name);
    }

    /**
     * Parses and checks every value.
     *
     * @throws IllegalArgumentException if a value is not valid; the message says what would be
     */
    public Settings build() {
      return new Settings(this);
    }
  }
}
