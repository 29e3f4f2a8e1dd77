package org.dl4jdist.faults;

import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import org.dl4jdist.faults.Scenario.Fault;

/**
 * The process that meets the fault. It holds the victim of every scenario, each as a thread, so one
 * fault serves them all. It prints a word for each cue, and goes on for each byte of input.
 */
final class Victims implements Scenario.Cues {
  private final CompletableFuture<Void> go = new CompletableFuture<>();

  private Victims() {}

  public static void main(String[] args) throws IOException {
    Fault fault = Fault.valueOf(args[0]);
    Path directory = Path.of(args[1]);
    var cues = new Victims();
    Scenario.warmUp(directory.resolve("victims"));
    System.out.println("warm");
    awaitInput();
    for (Scenario scenario : Scenario.all(fault, directory)) {
      new Thread(
              () -> {
                try {
                  scenario.run(scenario.victim(), fault, cues);
                } catch (IOException | RuntimeException e) {
                  System.out.println("The victim, " + scenario + ", threw " + e);
                }
              })
          .start();
    }
    awaitInput();
    cues.go.complete(null);
    awaitInput();
  }

  /** The input ends with the test's JVM, and this process must not outlive that. */
  private static void awaitInput() throws IOException {
    if (System.in.read() < 0) {
      Runtime.getRuntime().halt(1);
    }
  }

  @Override
  public void ready() {
    System.out.println("ready");
    go.join();
  }

  @Override
  public void inside() {
    repeating();
    new CompletableFuture<Void>().join();
  }

  @Override
  public void repeating() {
    System.out.println("inside");
  }
}
