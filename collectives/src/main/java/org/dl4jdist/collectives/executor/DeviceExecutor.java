package org.dl4jdist.collectives.executor;

import java.util.List;
import org.dl4jdist.collectives.Call;

/**
 * Runs one communicator's calls on GPU memory. The engine opens it at the first such call.
 *
 * <p>Launches come from the caller's thread, one at a time and in program order, after the call has
 * been checked. They may block in {@link Group#await} to connect. What they throw fails the job.
 */
public interface DeviceExecutor extends AutoCloseable {
  /**
   * Gets ready for a call that has not been signed yet. Before the first collective, this makes
   * calls on host memory through the communicator, to learn where the other ranks' GPUs are.
   *
   * @throws IllegalArgumentException if the call is on another device; the job goes on
   */
  void prepare(Call call);

  /**
   * Starts a collective. Its task is advanced once the communicator's earlier collectives are done.
   *
   * @param signature a hash of this collective and all before it, the same on ranks that agree; a
   *     slot with another one must be refused and reported to {@link Group#disagreed}
   */
  Task launch(Call call, long signature);

  /** Starts sends and receives as one. Their task is advanced at once, beside all others. */
  Task launchMessages(List<Call> calls);

  /** Returns the payload bytes sent to other ranks so far. */
  long bytesSent();

  /** Ends every spin in a running kernel. Any thread may call this, more than once. */
  void abort();

  /** Waits for the kernels and frees the device's resources. The connections are closed later. */
  @Override
  void close();
}
