package org.dl4jdist.parallel.step;

import java.util.Map;
import org.dl4jdist.parallel.network.Activation;
import org.dl4jdist.parallel.network.Pass;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Carries edges between pipeline stages, by name. Every stage has the micro-batch itself, so
 * network inputs and labels never cross. An empty micro-batch is empty on all stages, and does not
 * come here.
 *
 * <p>Methods run inside the pass's arena. Its arrays may end as soon as a method returns, so a send
 * that goes on in the background needs a copy made outside.
 */
public interface Boundary {
  /** For a model in one stage. */
  Boundary NONE = new Boundary() {};

  /** Returns the edges that a stage, or a later one by way of it, reads from earlier stages. */
  default Map<String, Activation> receive(int stage, Pass pass) {
    return Map.of();
  }

  /** Passes on what later stages need of {@code edges}: all that the stage received or made. */
  default void send(int stage, Pass pass, Map<String, Activation> edges) {}

  /**
   * Returns the gradients of what {@link #send} passed on, for the edges that are {@linkplain
   * org.dl4jdist.parallel.network.UnitGraph#differentiated differentiated}.
   */
  default Map<String, INDArray> receiveGradients(int stage, Pass pass) {
    return Map.of();
  }

  /** Passes back the gradients, summed so far, of the differentiated edges from earlier stages. */
  default void sendGradients(int stage, Pass pass, Map<String, INDArray> gradients) {}

  /** Waits for all that was sent. It ends each training step and each inference. */
  default void flush() {}
}
