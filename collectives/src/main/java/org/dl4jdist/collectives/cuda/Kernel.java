package org.dl4jdist.collectives.cuda;

import jcuda.Pointer;
import jcuda.driver.CUfunction;
import jcuda.driver.CUmodule;
import jcuda.driver.CUresult;
import jcuda.driver.JCudaDriver;

/** A kernel whose one parameter is a struct of 64-bit words. */
public final class Kernel {
  private final Gpu gpu;
  private final CUfunction function = new CUfunction();

  Kernel(Gpu gpu, String entry, String ptx) {
    this.gpu = gpu;
    CUmodule module = new CUmodule();
    int status = gpu.status(() -> JCudaDriver.cuModuleLoadData(module, ptx));
    if (status != CUresult.CUDA_SUCCESS) {
      gpu.check(status, "Compiling " + entry + " for sm_" + gpu.capability());
    }
    gpu.call("Loading " + entry, () -> JCudaDriver.cuModuleGetFunction(function, module, entry));
  }

  /** Queues the kernel on a stream. The words are copied before this returns. */
  public void launch(Stream stream, int blocks, int threads, long[] words) {
    Pointer parameters = Pointer.to(Pointer.to(words));
    gpu.call(
        "Launching a kernel",
        () ->
            JCudaDriver.cuLaunchKernel(
                function, blocks, 1, 1, threads, 1, 1, 0, stream.object(), parameters, null));
  }
}
