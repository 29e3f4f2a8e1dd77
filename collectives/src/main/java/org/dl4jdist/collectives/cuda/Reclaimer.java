package org.dl4jdist.collectives.cuda;

import java.util.ArrayDeque;
import java.util.Queue;

/**
 * Puts off freeing until none of this process's collectives is on a GPU.
 *
 * <p>The driver waits for running kernels before it frees or unmaps memory. A collective's kernel
 * waits for other ranks, which may in turn need the very thread that is freeing.
 */
public final class Reclaimer {
  private static final Queue<Runnable> POSTPONED = new ArrayDeque<>();
  private static int running;

  private Reclaimer() {}

  /** Announces a kernel that waits for other ranks. Call it before the launch. */
  public static synchronized void kernelQueued() {
    running++;
  }

  /** Announces that such a kernel has ended. */
  public static synchronized void kernelEnded() {
    running--;
    reclaim();
  }

  static synchronized void whenQuiet(Runnable release) {
    POSTPONED.add(release);
    reclaim();
  }

  private static void reclaim() {
    while (running == 0 && !POSTPONED.isEmpty()) {
      POSTPONED.remove().run();
    }
  }
}
