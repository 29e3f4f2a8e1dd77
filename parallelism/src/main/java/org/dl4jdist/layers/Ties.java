package org.dl4jdist.layers;

import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Connects a tied output layer to its embedding in a plain DL4J network.
 *
 * <p>DL4J tells a layer nothing of its network. But a network creates all its layers in one go, on
 * one thread, over views of one array; so the layers that this thread last created over the same
 * array are the layer's own network.
 */
final class Ties {
  private static final ThreadLocal<List<WeakReference<KernelLayer>>> LATEST_NETWORK =
      ThreadLocal.withInitial(ArrayList::new);

  private Ties() {}

  /** Ties a new layer to those of its network that came before it, whichever way round. */
  static void introduce(KernelLayer layer) {
    if (!(layer instanceof KernelOutputLayer
        || layer.layerConf() instanceof VocabParallelEmbedding)) {
      return;
    }
    List<WeakReference<KernelLayer>> network = LATEST_NETWORK.get();
    for (var earlier = network.iterator(); earlier.hasNext(); ) {
      KernelLayer other = earlier.next().get();
      if (other == null || !sameArray(other.params(), layer.params())) {
        earlier.remove();
      } else {
        tieIfNamed(layer, other);
        tieIfNamed(other, layer);
      }
    }
    network.add(new WeakReference<>(layer));
  }

  private static void tieIfNamed(KernelLayer borrower, KernelLayer lender) {
    if (borrower instanceof KernelOutputLayer output
        && output.tiedTo() != null
        && Objects.equals(output.tiedTo(), lender.layerConf().getLayerName())) {
      output.tie(lender);
    }
  }

  @SuppressWarnings("ReferenceEquality") // A buffer's equals compares contents.
  private static boolean sameArray(INDArray view, INDArray otherView) {
    return root(view) == root(otherView);
  }

  private static DataBuffer root(INDArray view) {
    return Objects.requireNonNullElse(view.data().originalDataBuffer(), view.data());
  }
}
