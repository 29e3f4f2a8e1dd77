package org.dl4jdist.faults;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.dl4jdist.DistributedModel;
import org.dl4jdist.Strategy;
import org.dl4jdist.group.ProcessGroup;
import org.nd4j.common.primitives.Pair;
import org.nd4j.linalg.activations.BaseActivationFunction;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** One job of three ranks, one of which is to meet a fault in a given phase. */
record Scenario(Phase phase, int victim, String master, int port, Path directory) {
  static final int TIMEOUT_SECONDS = 15;

  /** The network of the two ends of the link that a partition cuts. */
  static final String NETWORK = "198.51.100.";

  enum Phase {
    START_UP,
    COLLECTIVE,
    PIPELINE_STEP,
    SAVE
  }

  enum Fault {
    KILL,
    FREEZE,
    PARTITION
  }

  /** What a rank is told, and tells, on its way into the phase. */
  interface Cues {
    /** The rank is in no call; returns when all jobs may go on. */
    void ready();

    /** The rank is inside the phase. A victim's call does not return. */
    void inside();

    /** The rank has been through the phase once, and now repeats it without end. */
    void repeating();
  }

  /** An activation that does nothing but let a rank stop in the middle of a step. */
  public static final class Tripwire extends BaseActivationFunction {
    private static final long serialVersionUID = 1L;
    static final ThreadLocal<Runnable> HOOK = ThreadLocal.withInitial(() -> () -> {});

    @Override
    public INDArray getActivation(INDArray in, boolean training) {
      return in;
    }

    @Override
    public Pair<INDArray, INDArray> backprop(INDArray in, INDArray epsilon) {
      HOOK.get().run();
      return new Pair<>(epsilon, null);
    }
  }

  /** The test runs in a network of its own, where every port is free. */
  static List<Scenario> all(Fault fault, Path directory) {
    List<Scenario> all = new ArrayList<>();
    for (Phase phase : Phase.values()) {
      for (int victim = 0; victim < 2; victim++) {
        int port = 20000 + 100 * fault.ordinal() + all.size();
        String master = fault == Fault.PARTITION ? NETWORK + (victim == 0 ? 2 : 1) : "127.0.0.1";
        all.add(new Scenario(phase, victim, master, port, directory.resolve("job" + port)));
      }
    }
    return all;
  }

  /** Loads ND4J and the library's classes, which must not count against the short timeout. */
  static void warmUp(Path directory) throws IOException {
    try (ProcessGroup alone = ProcessGroup.init();
        var model = DistributedModel.wrap(network(), alone)) {
      model.fit(batch());
      model.saveCheckpoint(directory);
    }
  }

  Path log() {
    return Path.of(directory + ".log");
  }

  /** Runs one rank until it throws. A kill gets so long a timeout that it cannot be found by it. */
  void run(int rank, Fault fault, Cues cues) throws IOException {
    int timeout = fault == Fault.KILL ? 3600 : TIMEOUT_SECONDS;
    var builder = ProcessGroup.builder().rank(rank).size(3).master(master, port).token("test");
    builder.set("DL4J_DIST_TIMEOUT", "" + timeout);
    builder.set("NCCL_DEBUG", "INFO").set("NCCL_DEBUG_FILE", log().toString());
    if (phase == Phase.START_UP) {
      cues.ready();
    } else {
      builder.set("DL4J_DIST_JOIN_TIMEOUT", "240");
    }
    try (ProcessGroup world = builder.build()) {
      switch (phase) {
        case START_UP -> world.barrier();
        case COLLECTIVE -> allReduce(world, cues);
        case PIPELINE_STEP -> step(world, cues);
        case SAVE -> save(world, cues);
      }
    }
  }

  private static void allReduce(ProcessGroup world, Cues cues) {
    INDArray array = Nd4j.ones(1 << 20);
    world.allReduce(array);
    cues.ready();
    cues.inside();
    world.allReduce(array);
  }

  private static void step(ProcessGroup world, Cues cues) {
    try (var model = DistributedModel.wrap(network(), world, Strategy.parse("pp=3,micro=2"))) {
      model.fit(batch());
      cues.ready();
      Tripwire.HOOK.set(cues::inside);
      model.fit(batch());
      world.barrier();
    }
  }

  private void save(ProcessGroup world, Cues cues) throws IOException {
    try (var model = DistributedModel.wrap(network(), world)) {
      cues.ready();
      model.saveCheckpoint(directory);
      cues.repeating();
      while (true) {
        model.saveCheckpoint(directory);
      }
    }
  }

  static MultiLayerNetwork network() {
    return new MultiLayerNetwork(
        new NeuralNetConfiguration.Builder()
            .seed(1)
            .activation(new Tripwire())
            .list()
            .layer(new DenseLayer.Builder().nIn(4).nOut(4).build())
            .layer(new DenseLayer.Builder().nIn(4).nOut(4).build())
            .layer(
                new OutputLayer.Builder(LossFunction.MSE)
                    .nIn(4)
                    .nOut(4)
                    .activation(new Tripwire())
                    .build())
            .build());
  }

  private static DataSet batch() {
    return new DataSet(Nd4j.ones(4, 4), Nd4j.zeros(4, 4));
  }

  @Override
  public String toString() {
    return "rank " + victim + " during " + phase;
  }
}
