package org.dl4jdist.collectives.executor;

/**
 * A call in progress: a state machine that the progress engine resumes until it is done. One thread
 * at a time advances a rank's tasks. What a task throws fails the job.
 */
public interface Task {
  /**
   * Does what can be done now, and never blocks. A GPU call's task is its proxy: it pumps the
   * call's connections and asks whether the kernel has ended.
   *
   * @return whether anything moved
   */
  boolean advance();

  /** Returns whether the call has ended. */
  boolean isDone();

  /** Returns whether nothing wakes the engine for this task, which then takes only short naps. */
  default boolean needsPolling() {
    return false;
  }

  /**
   * Makes later work on a CUDA stream wait for this call. Any thread may call this, at any time.
   *
   * @return false if the task cannot, and the host must wait instead
   */
  default boolean orderBefore(long stream) {
    return false;
  }
}
