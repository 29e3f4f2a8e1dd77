package org.dl4jdist.collectives.cuda;

import org.dl4jdist.collectives.DistributedException;
import org.jspecify.annotations.Nullable;

/** CUDA is missing, or the driver refused a request. */
public final class CudaException extends DistributedException {
  private static final long serialVersionUID = 1L;

  /** Creates an exception with no cause. */
  public CudaException(String message) {
    super(message);
  }

  CudaException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
