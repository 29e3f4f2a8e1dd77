package org.dl4jdist.collectives.executor.cuda;

import java.util.function.Predicate;
import org.dl4jdist.collectives.cuda.Gpu;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;

/** Which GPUs {@code NCCL_P2P_LEVEL} lets a GPU use directly. */
final class PeerReach {
  private PeerReach() {}

  /** Returns a test of bus ids. With no level set, the driver alone decides. */
  static Predicate<String> of(Gpu gpu, Settings settings) {
    boolean anywhere = settings.get(Variable.P2P_LEVEL).orElse("SYS").equals("SYS");
    return busId -> anywhere || busId.equals(gpu.busId());
  }
}
