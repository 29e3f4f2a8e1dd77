package org.dl4jdist.launch;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.collectives.backend.Backend;
import org.dl4jdist.collectives.settings.Settings;

/** A rank for the launcher's tests. Its first argument says what it does. */
public final class Probe {
  private static final int RANK = Settings.fromEnvironment().rank();

  private Probe() {}

  public static void main(String[] args) throws Exception {
    List<String> rest = List.of(args).subList(1, args.length);
    switch (args[0]) {
      case "print" -> {
        System.out.println(rest.stream().map(Probe::lookUp).toList());
        System.err.print("no newline from " + RANK);
      }
      case "linger" -> linger(Path.of(rest.get(0)), rest.contains("stubborn"));
      case "exit-alone" -> {
        if (RANK == 1) {
          System.exit(3);
        }
        sleep();
      }
      default -> inGroup(args[0]);
    }
  }

  private static String lookUp(String name) {
    return System.getProperty(name, System.getenv().getOrDefault(name, name));
  }

  /** Sums the ranks' numbers, unless the last rank first misbehaves in the first attempt. */
  private static void inGroup(String fault) throws Exception {
    String attempt = System.getenv("TORCHELASTIC_RESTART_COUNT");
    try (Communicator world = Backend.connect(Settings.fromEnvironment())) {
      world.run(Call.barrier());
      if (RANK == world.size() - 1 && attempt.equals("0")) {
        switch (fault) {
          case "throw" -> throw new IllegalStateException("the first cause");
          case "die" ->
              new ProcessBuilder("sh", "-c", "kill -KILL $PPID").inheritIO().start().waitFor();
          case "leave" -> System.exit(0);
          default -> {}
        }
      }
      Buffer sum = Buffer.allocate(1, ElementType.INT32);
      sum.view().putInt(0, RANK + 1);
      world.run(Call.allReduce(sum, sum, ReduceOp.SUM));
      System.out.println("sum " + sum.view().getInt(0) + " in attempt " + attempt);
    }
  }

  /** Leaves its process id in a folder, and a second file there when it gets SIGTERM. */
  private static void linger(Path folder, boolean stubborn) throws Exception {
    Runnable save =
        () -> {
          folder.resolve("saved-" + RANK).toFile().mkdir();
          if (stubborn) {
            sleep();
          }
        };
    Runtime.getRuntime().addShutdownHook(new Thread(save));
    Path draft = folder.resolve("draft-" + RANK);
    Files.writeString(draft, Long.toString(ProcessHandle.current().pid()));
    Files.move(draft, folder.resolve("pid-" + RANK));
    sleep();
  }

  private static void sleep() {
    for (int second = 0; second < 600; second++) {
      LockSupport.parkNanos(1_000_000_000L);
    }
  }
}
