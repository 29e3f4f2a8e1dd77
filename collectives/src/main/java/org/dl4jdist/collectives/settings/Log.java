package org.dl4jdist.collectives.settings;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.time.LocalTime;
import java.util.Locale;
import java.util.Optional;
import org.apache.logging.log4j.message.ParameterizedMessage;
import org.dl4jdist.collectives.rendezvous.Host;
import org.jspecify.annotations.Nullable;

/**
 * One rank's log for one subsystem. Patterns are Log4j's, with {@code {}} for each argument.
 *
 * <p>{@code NCCL_DEBUG} and {@code NCCL_DEBUG_SUBSYS} decide what is logged. A line goes to {@code
 * NCCL_DEBUG_FILE} if that is set, else to the application's Log4j configuration if that takes its
 * level, else to standard error. So the variables work with no configuration, and Log4j is not even
 * started until there is something to say.
 */
public final class Log {
  private static final int MAX_QUOTED = 300;

  /** The values of {@code NCCL_DEBUG}, quietest first. */
  public enum Level {
    NONE,
    VERSION,
    WARN,
    INFO,
    TRACE
  }

  /** The values of {@code NCCL_DEBUG_SUBSYS}. */
  public enum Subsystem {
    INIT,
    BOOTSTRAP,
    ENV,
    COLL,
    CALL,
    P2P,
    SHM,
    NET,
    GRAPH,
    TUNING,
    ALLOC,
    PROXY,
    REG,
    TRAIN,
    CHECKPOINT
  }

  private final int rank;
  private final Subsystem subsystem;
  private final Level threshold;
  private final Optional<String> file;

  Log(Settings settings, Subsystem subsystem) {
    this.rank = settings.rank();
    this.subsystem = subsystem;
    this.file = settings.get(Variable.DEBUG_FILE);
    Level asked = settings.get(Variable.DEBUG);
    boolean selected = settings.get(Variable.DEBUG_SUBSYS).allows(subsystem.name());
    this.threshold = selected || asked.compareTo(Level.WARN) < 0 ? asked : Level.WARN;
  }

  /** Returns text from outside in a form that is safe to quote: one line, of bounded length. */
  public static String printable(@Nullable String text) {
    String whole = String.valueOf(text);
    String cut = whole.length() > MAX_QUOTED ? whole.substring(0, MAX_QUOTED) + "..." : whole;
    return cut.replaceAll("\\p{Cc}", "?");
  }

  /** Returns whether lines of this level are logged. */
  public boolean isEnabled(Level level) {
    return level.compareTo(threshold) <= 0;
  }

  /** Logs something that the user should act on; on by default. */
  public void warn(String pattern, @Nullable Object... arguments) {
    log(Level.WARN, pattern, arguments);
  }

  /** Logs a choice that the library made. */
  public void info(String pattern, @Nullable Object... arguments) {
    log(Level.INFO, pattern, arguments);
  }

  /** Logs a detail. On a hot path ask {@link #isEnabled} first, to spare the argument array. */
  public void trace(String pattern, @Nullable Object... arguments) {
    log(Level.TRACE, pattern, arguments);
  }

  /** Logs a line at any level. */
  public void log(Level level, String pattern, @Nullable Object... arguments) {
    if (!isEnabled(level)) {
      return;
    }
    String text = "[rank " + rank + "] " + ParameterizedMessage.format(pattern, arguments);
    if (file.isPresent()) {
      append(file.get(), line(level, text));
    } else if (!offerToLog4j(level, text)) {
      System.err.print(line(level, text));
    }
  }

  private String line(Level level, String text) {
    return String.format(
        Locale.ROOT, "%1$tT.%1$tL %2$s %3$s %4$s%n", LocalTime.now(), level, subsystem, text);
  }

  private boolean offerToLog4j(Level level, String text) {
    return Log4j.offer(
        "org.dl4jdist." + Parsers.lowerCase(subsystem.name()),
        level == Level.VERSION ? "INFO" : level.name(),
        text);
  }

  private void append(String pattern, String line) {
    String name =
        pattern
            .replace("%h", Host.name())
            .replace("%p", Long.toString(ProcessHandle.current().pid()))
            .replace("%r", Integer.toString(rank));
    try {
      Files.writeString(Path.of(name), line, CREATE, APPEND);
    } catch (IOException | InvalidPathException e) {
      System.err.print("(NCCL_DEBUG_FILE " + printable(name) + " cannot be written) " + line);
    }
  }
}
