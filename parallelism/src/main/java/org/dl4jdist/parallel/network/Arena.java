package org.dl4jdist.parallel.network;

import java.util.UUID;
import java.util.function.Supplier;
import org.deeplearning4j.nn.workspace.ArrayType;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.memory.conf.WorkspaceConfiguration;
import org.nd4j.linalg.api.memory.enums.AllocationPolicy;
import org.nd4j.linalg.api.memory.enums.LearningPolicy;
import org.nd4j.linalg.api.memory.enums.ResetPolicy;
import org.nd4j.linalg.api.memory.enums.SpillPolicy;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * The memory of one micro-batch in flight: an ND4J workspace, used again by the next micro-batch,
 * so that training leaves nothing to the garbage collector. Arenas open and close in any order.
 *
 * <p>A unit runs {@linkplain #inside inside} its pass's arena: what it allocates lasts until that
 * micro-batch's backward pass has ended. What must last longer is made {@link #outside}.
 */
public final class Arena {
  private static final WorkspaceConfiguration GROWING =
      WorkspaceConfiguration.builder()
          .initialSize(0)
          .overallocationLimit(0.05)
          .policyAllocation(AllocationPolicy.OVERALLOCATE)
          .policyLearning(LearningPolicy.FIRST_LOOP)
          .policyReset(ResetPolicy.BLOCK_LEFT)
          .policySpill(SpillPolicy.REALLOCATE)
          .build();

  private final String name = "dl4j-dist-" + UUID.randomUUID();
  private final String scratch;
  private final LayerWorkspaceMgr forward;
  private final LayerWorkspaceMgr backward;
  private @Nullable MemoryWorkspace open;

  /**
   * Creates a closed arena.
   *
   * @param scratch names the memory that lasts for one call of a layer, which arenas may share
   */
  public Arena(String scratch) {
    this.scratch = scratch;
    forward = manager(name);
    backward = manager(scratch);
  }

  private LayerWorkspaceMgr manager(String activations) {
    return LayerWorkspaceMgr.builder()
        .with(ArrayType.ACTIVATIONS, activations, GROWING)
        .with(ArrayType.INPUT, name, GROWING)
        .with(ArrayType.FF_CACHE, name, GROWING)
        .with(ArrayType.ACTIVATION_GRAD, name, GROWING)
        .with(ArrayType.FF_WORKING_MEM, scratch, GROWING)
        .with(ArrayType.BP_WORKING_MEM, scratch, GROWING)
        .with(ArrayType.RNN_FF_LOOP_WORKING_MEM, loop(), GROWING)
        .with(ArrayType.RNN_BP_LOOP_WORKING_MEM, loop(), GROWING)
        .build();
  }

  private String loop() {
    return scratch + "-loop";
  }

  /** Makes the arena ready for a micro-batch. */
  public void open() {
    MemoryWorkspace current = Nd4j.getMemoryManager().getCurrentWorkspace();
    open = workspace(name).notifyScopeEntered();
    Nd4j.getMemoryManager().setCurrentWorkspace(current);
  }

  /** Ends the life of every array in the arena. Closing twice does nothing. */
  public void close() {
    if (open != null) {
      MemoryWorkspace current = Nd4j.getMemoryManager().getCurrentWorkspace();
      leave(open);
      open = null;
      Nd4j.getMemoryManager().setCurrentWorkspace(current);
    }
  }

  /** Closes the arena, and gives its memory back. */
  public void free() {
    close();
    var manager = Nd4j.getWorkspaceManager();
    for (String id : new String[] {name, scratch, loop()}) {
      if (manager.checkIfWorkspaceExists(id)) {
        manager.destroyWorkspace(workspace(id));
      }
    }
  }

  /** Runs a task whose new arrays live in this arena. */
  public <T> T inside(Supplier<T> task) {
    return in(open, task);
  }

  /** As {@link #inside}, with no result. */
  public void runInside(Runnable task) {
    inside(withResult(task));
  }

  /** Runs a task whose new arrays live until they are collected. */
  public static <T> T outside(Supplier<T> task) {
    return in(null, task);
  }

  /** As {@link #outside}, with no result. */
  public static void runOutside(Runnable task) {
    outside(withResult(task));
  }

  private static Supplier<Boolean> withResult(Runnable task) {
    return () -> {
      task.run();
      return true;
    };
  }

  /** Runs a task whose new arrays end with it, but for those it makes {@link #inside}. */
  public <T> T briefly(Supplier<T> task) {
    MemoryWorkspace current = Nd4j.getMemoryManager().getCurrentWorkspace();
    MemoryWorkspace brief = workspace(scratch).notifyScopeEntered();
    try {
      return task.get();
    } finally {
      leave(brief);
      Nd4j.getMemoryManager().setCurrentWorkspace(current);
    }
  }

  /** Returns the array if it will last as long as this arena, and else a copy that will. */
  public INDArray keep(INDArray array) {
    boolean lasts = !array.isAttached() || array.data().getParentWorkspace().getId().equals(name);
    return lasts ? array : copy(array);
  }

  /** Returns a contiguous copy in this arena. */
  public INDArray copy(INDArray array) {
    return inside(() -> array.dup(array.ordering()));
  }

  /** Returns where a DL4J layer's forward pass puts each kind of array. */
  LayerWorkspaceMgr forward() {
    return forward;
  }

  /** Returns where a DL4J layer's backward pass puts each kind of array. */
  LayerWorkspaceMgr backward() {
    return backward;
  }

  private static <T> T in(@Nullable MemoryWorkspace workspace, Supplier<T> task) {
    MemoryWorkspace current = Nd4j.getMemoryManager().getCurrentWorkspace();
    Nd4j.getMemoryManager().setCurrentWorkspace(workspace);
    try {
      return task.get();
    } finally {
      Nd4j.getMemoryManager().setCurrentWorkspace(current);
    }
  }

  /** A layer that throws may have entered or borrowed a workspace and not left it. */
  private static void leave(MemoryWorkspace workspace) {
    while (workspace.isScopeActive()) {
      workspace.close();
    }
  }

  private static MemoryWorkspace workspace(String id) {
    return Nd4j.getWorkspaceManager().getWorkspaceForCurrentThread(GROWING, id);
  }
}
