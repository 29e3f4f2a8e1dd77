package org.dl4jdist.parallel.step;

import java.util.List;
import org.dl4jdist.collectives.settings.Log;
import org.dl4jdist.group.DeviceMesh;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.parallel.network.Network;
import org.dl4jdist.parallel.network.Slot;
import org.dl4jdist.parallel.optimizer.Optimizer;

/**
 * What the parts of one rank's training step are built from.
 *
 * @param mesh the world on the axes {@link #PIPELINE}, {@link #DATA} and {@link #TENSOR}
 * @param seed rank 0's network's seed
 */
public record Setup(
    Network<?> network,
    Layout layout,
    DeviceMesh mesh,
    long seed,
    Optimizer.Options options,
    Spans spans) {
  /** The axis along which ranks hold different stages. */
  public static final String PIPELINE = "pp";

  /** The axis along which ranks have different examples. */
  public static final String DATA = "dp";

  /** The axis along which ranks hold different parts of a layer. */
  public static final String TENSOR = "tp";

  /** Returns a mesh with the three axes. */
  public static DeviceMesh mesh(ProcessGroup world, int data, int tensor, int pipeline) {
    return DeviceMesh.of(world, List.of(PIPELINE, DATA, TENSOR), pipeline, data, tensor);
  }

  /** Returns all ranks that train the model. */
  public ProcessGroup world() {
    return mesh.parent();
  }

  /** Returns the log of training. */
  public Log log() {
    return world().settings().log(Log.Subsystem.TRAIN);
  }

  /** Returns which share of a batch this rank has. */
  public int dataRank() {
    return mesh.coordinate(DATA);
  }

  /** Returns whether every rank computes with the whole model, and only the examples differ. */
  public boolean isDataParallelOnly() {
    return mesh.size(DATA) == world().size();
  }

  /** Returns whether ranks wait for other stages. */
  boolean isPipelined() {
    return mesh.size(PIPELINE) > 1;
  }

  /** Returns whether this rank's copy of a slot counts, among the ranks with its examples. */
  public boolean isPrimary(Slot slot) {
    return slot.isPrimary(mesh.coordinate(TENSOR));
  }

  /** Returns an optimizer for holdings that are primary once in the world. */
  public Optimizer optimizer(Optimizer.Options chosen) {
    return new Optimizer(network.parameters(), world()::allReduce, chosen);
  }
}
