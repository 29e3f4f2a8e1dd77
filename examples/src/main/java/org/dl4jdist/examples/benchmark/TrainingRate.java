package org.dl4jdist.examples.benchmark;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import org.dl4jdist.DistributedModel;
import org.dl4jdist.Strategy;
import org.dl4jdist.group.ProcessGroup;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Measures training: {@code MODEL (plain | STRATEGY) SAMPLES_PER_RANK (SECONDS | SOCKET)}. It
 * prints when the first step ended, and then, of the second half of the time, the median step's
 * microseconds for each sample and rank 0's peak MiB.
 *
 * <p>With the path of a socket it takes turns with other programs instead: for each number of
 * seconds that it reads there, every rank trains that long and answers with those two figures.
 */
public final class TrainingRate {
  private static final int FEWEST_STEPS = 5;

  private final ProcessGroup world;
  private final int samples;
  private final Runnable step;

  private TrainingRate(ProcessGroup world, int samples, Runnable step) {
    this.world = world;
    this.samples = samples;
    this.step = step;
  }

  /** Runs one rank. */
  public static void main(String[] args) throws IOException {
    if (args.length != 4) {
      throw new IllegalArgumentException(
          "Give MODEL (plain | STRATEGY) SAMPLES_PER_RANK (SECONDS | SOCKET)");
    }
    try (ProcessGroup world = ProcessGroup.init()) {
      int samples = Integer.parseInt(args[2]) * world.size();
      Workload work = Workload.named(args[0], samples);
      if (args[1].equals("plain")) {
        work.network().init();
        new TrainingRate(world, samples, () -> work.plainStep().accept(work.batch())).run(args[3]);
      } else {
        try (var model = DistributedModel.wrap(work.network(), world, Strategy.parse(args[1]))) {
          new TrainingRate(world, samples, () -> model.fit(work.batch())).run(args[3]);
        }
      }
    }
  }

  private void run(String secondsOrSocket) throws IOException {
    step.run();
    print("first-step-at", System.currentTimeMillis() / 1e3);
    if (secondsOrSocket.contains("/")) {
      takeTurns(secondsOrSocket);
    } else {
      double half = Double.parseDouble(secondsOrSocket) / 2;
      microsPerSample(half);
      print("sample", microsPerSample(half));
      print("memory", peakMebibytes());
    }
  }

  private void takeTurns(String socket) throws IOException {
    try (var harness = SocketChannel.open(UnixDomainSocketAddress.of(socket));
        var turns = new BufferedReader(Channels.newReader(harness, UTF_8))) {
      for (String seconds = turns.readLine(); seconds != null; seconds = turns.readLine()) {
        double micros = microsPerSample(Double.parseDouble(seconds));
        harness.write(UTF_8.encode(micros + " " + peakMebibytes() + "\n"));
      }
    }
  }

  /** Rank 0's clock says when all stop. */
  private double microsPerSample(double seconds) {
    List<Double> times = new ArrayList<>();
    INDArray spent = Nd4j.createFromArray(0.0);
    while (times.size() < FEWEST_STEPS || spent.getDouble(0) < seconds) {
      long start = System.nanoTime();
      step.run();
      double took = (System.nanoTime() - start) / 1e9;
      times.add(took);
      world.broadcast(spent.addi(took), 0);
    }
    Collections.sort(times);
    return times.get(times.size() / 2) / samples * 1e6;
  }

  private static double peakMebibytes() throws IOException {
    String status = Files.readString(Path.of("/proc/self/status"));
    return Long.parseLong(status.split("VmHWM:\\s*")[1].split(" ")[0]) / 1024.0;
  }

  private void print(String name, double value) {
    if (world.rank() == 0) {
      System.out.printf(Locale.ROOT, "%s %.3f%n", name, value);
    }
  }
}
