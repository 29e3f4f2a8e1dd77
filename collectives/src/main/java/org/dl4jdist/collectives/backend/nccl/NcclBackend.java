package org.dl4jdist.collectives.backend.nccl;

import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.backend.Backend;
import org.dl4jdist.collectives.backend.foreign.Libraries;
import org.dl4jdist.collectives.cuda.Cuda;
import org.dl4jdist.collectives.settings.Log;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;

/** The backend named {@code nccl}. */
public final class NcclBackend implements Backend {
  /** Creates the backend, and loads nothing. */
  public NcclBackend() {}

  @Override
  public String name() {
    return "nccl";
  }

  @Override
  public Communicator open(Settings settings) {
    NativeLibrary library = find(settings);
    Nccl nccl = Native.load(library.getFile().getPath(), Nccl.class);
    int version = version(nccl);
    if (version < Nccl.MIN_VERSION) {
      throw new DistributedException(
          "%s is version %d, and the nccl backend needs 2.10 or later"
              .formatted(library.getFile().getPath(), version));
    }
    settings
        .log(Log.Subsystem.INIT)
        .info("Using {}, version {}", library.getFile().getPath(), version);
    Communicator host = Backend.named("engine").open(settings);
    Supplier<Lane> lanes =
        Libraries.has(library, "hipSetDevice")
            ? () -> new HipLane(library, host.localRank())
            : () -> new CudaLane(Cuda.forLocalRank(host.localRank()));
    return NcclCommunicator.open(nccl, lanes, settings.timeout(), host);
  }

  /**
   * Returns the file that this backend would use.
   *
   * @throws DistributedException if there is none, saying where it was sought
   */
  public static String library(Settings settings) {
    return find(settings).getFile().getPath();
  }

  static NativeLibrary find(Settings settings) {
    return Libraries.load(
        settings,
        Variable.NCCL_LIBRARY,
        List.of("libnccl.so.2", "librccl.so.1"),
        "ncclGetVersion",
        Optional.empty());
  }

  static int version(Nccl nccl) {
    int[] version = new int[1];
    Nccl.check(nccl, nccl.ncclGetVersion(version), "ncclGetVersion");
    return version[0];
  }
}
