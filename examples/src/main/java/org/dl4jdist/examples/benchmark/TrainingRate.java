package org.dl4jdist.examples.benchmark;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.dl4jdist.DistributedModel;
import org.dl4jdist.Strategy;
import org.dl4jdist.group.ProcessGroup;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Measures training: {@code MODEL (plain | STRATEGY) SAMPLES_PER_RANK SECONDS}. It prints when the
 * first step ended, the median step's microseconds for each sample, and rank 0's peak MiB.
 */
public final class TrainingRate {
  private static final int FEWEST_STEPS = 10;

  private TrainingRate() {}

  /** Runs one rank. */
  public static void main(String[] args) throws IOException {
    if (args.length != 4) {
      throw new IllegalArgumentException("Give MODEL (plain | STRATEGY) SAMPLES_PER_RANK SECONDS");
    }
    double seconds = Double.parseDouble(args[3]);
    try (ProcessGroup world = ProcessGroup.init()) {
      int samples = Integer.parseInt(args[2]) * world.size();
      Workload work = Workload.named(args[0], samples);
      double step;
      if (args[1].equals("plain")) {
        work.network().init();
        step = medianStep(world, seconds, () -> work.plainStep().accept(work.batch()));
      } else {
        try (var model = DistributedModel.wrap(work.network(), world, Strategy.parse(args[1]))) {
          step = medianStep(world, seconds, () -> model.fit(work.batch()));
        }
      }
      print(world, "sample", step / samples * 1e6);
      String status = Files.readString(Path.of("/proc/self/status"));
      print(world, "memory", Long.parseLong(status.split("VmHWM:\\s*")[1].split(" ")[0]) / 1024.0);
    }
  }

  /** The first half of the steps warm up. Rank 0's clock says when all stop. */
  private static double medianStep(ProcessGroup world, double seconds, Runnable step) {
    step.run();
    print(world, "first-step-at", System.currentTimeMillis() / 1e3);
    List<Double> times = new ArrayList<>();
    INDArray spent = Nd4j.createFromArray(0.0);
    while (times.size() < FEWEST_STEPS || spent.getDouble(0) < seconds) {
      long start = System.nanoTime();
      step.run();
      double took = (System.nanoTime() - start) / 1e9;
      times.add(took);
      world.broadcast(spent.addi(took), 0);
    }
    List<Double> warm = times.stream().skip(times.size() / 2).sorted().toList();
    return warm.get(warm.size() / 2);
  }

  private static void print(ProcessGroup world, String name, double value) {
    if (world.rank() == 0) {
      System.out.printf(Locale.ROOT, "%s %.3f%n", name, value);
    }
  }
}
