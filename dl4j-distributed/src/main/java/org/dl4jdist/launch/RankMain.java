package org.dl4jdist.launch;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.locks.LockSupport;
import org.dl4jdist.checkpoint.TrainingStoppedException;
import org.dl4jdist.collectives.RankFailedException;
import org.dl4jdist.collectives.rendezvous.Placement;
import org.dl4jdist.launch.Failure.Kind;

/**
 * The entry point of a rank's JVM. It runs the user's {@code main}, hands an exception to the
 * launcher, which shows only the job's first, and halts once the launcher is gone.
 */
final class RankMain {
  /** In place of the launcher's process id, where another program stands between the two. */
  static final String ANY_PARENT = "any";

  private static final long WATCH_NANOS = 200_000_000;
  private static final int MAX_CAUSES = 100;

  private RankMain() {}

  /** Takes the launcher's process id, the file for a failure, the class, and its arguments. */
  public static void main(String[] args) {
    watch(args[0].equals(ANY_PARENT) ? parent() : Long.parseLong(args[0]));
    Path report = Path.of(args[1]);
    try {
      mainOf(args[2]).invoke(null, (Object) Arrays.copyOfRange(args, 3, args.length));
    } catch (ClassNotFoundException e) {
      exit(
          report,
          Failure.badInput(
              "There is no class %s. Give a .java file, or a class's full name and --cp."
                  .formatted(args[2])));
    } catch (NoSuchMethodException | IllegalAccessException e) {
      exit(report, Failure.badInput(args[2] + " has no public static void main(String[] args)."));
    } catch (InvocationTargetException e) {
      exit(report, describe(Objects.requireNonNullElse(e.getCause(), e), args[2]));
    } catch (LinkageError e) {
      exit(report, describe(e, args[2]));
    }
  }

  private static Method mainOf(String name) throws ClassNotFoundException, NoSuchMethodException {
    Method main = Class.forName(name).getMethod("main", String[].class);
    if (!Modifier.isStatic(main.getModifiers())) {
      throw new NoSuchMethodException();
    }
    main.setAccessible(true);
    return main;
  }

  /** An orphan gets a new parent at once, even while the old one lingers as a zombie. */
  private static void watch(long launcher) {
    Thread watcher =
        new Thread(
            () -> {
              while (parent() == launcher) {
                LockSupport.parkNanos(WATCH_NANOS);
              }
              Runtime.getRuntime().halt(1);
            },
            "dl4j-dist-launcher-watch");
    watcher.setDaemon(true);
    watcher.start();
  }

  private static long parent() {
    return ProcessHandle.current().parent().map(ProcessHandle::pid).orElse(-1L);
  }

  private static Failure describe(Throwable thrown, String mainClass) {
    int rank = Placement.of(System.getenv()).rank();
    if (thrown instanceof TrainingStoppedException) {
      return new Failure(Kind.THREW, 1, String.valueOf(thrown.getMessage()));
    }
    Kind kind = Kind.THREW;
    Throwable link = thrown;
    for (int depth = 0; link != null && depth < MAX_CAUSES; depth++, link = link.getCause()) {
      if (link instanceof RankFailedException other && other.rank() != rank) {
        kind = Kind.ECHO;
      }
      dropFramesBelow(mainClass, link);
    }
    StringWriter trace = new StringWriter();
    thrown.printStackTrace(new PrintWriter(trace));
    return new Failure(kind, 1, "Rank " + rank + " threw " + trace);
  }

  private static void dropFramesBelow(String mainClass, Throwable thrown) {
    StackTraceElement[] frames = thrown.getStackTrace();
    for (int i = frames.length - 1; i >= 0; i--) {
      if (frames[i].getClassName().equals(mainClass)) {
        thrown.setStackTrace(Arrays.copyOf(frames, i + 1));
        return;
      }
    }
  }

  private static void exit(Path report, Failure failure) {
    try {
      // A rank may be killed at any moment, and must leave a whole report or none.
      Path draft = Path.of(report + "." + ProcessHandle.current().pid());
      Files.move(Files.write(draft, failure.encode().getBytes(StandardCharsets.UTF_8)), report);
    } catch (FileAlreadyExistsException e) {
      // Under mpirun the ranks share one file, and another has failed first.
    } catch (IOException e) {
      System.err.println(failure.report());
    }
    System.exit(failure.status());
  }
}
