package org.dl4jdist.collectives.backend.nccl;

import com.sun.jna.NativeLibrary;
import java.util.function.IntSupplier;
import org.dl4jdist.collectives.Device;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.backend.foreign.Transfer;

/** A lane on an AMD GPU, through the HIP runtime that librccl is linked to. */
final class HipLane implements Lane {
  private static final int STREAM_NON_BLOCKING = 1;
  private static final int EVENT_DISABLE_TIMING = 2;
  private static final int NOT_READY = 600;

  private final NativeLibrary hip;
  private final int ordinal;
  private final long own;

  HipLane(NativeLibrary rccl, int localRank) {
    this.hip = rccl;
    int[] devices = new int[1];
    check("hipGetDeviceCount", invoke("hipGetDeviceCount", (Object) devices));
    this.ordinal = localRank % Math.max(1, devices[0]);
    this.own = create("hipStreamCreateWithFlags", STREAM_NON_BLOCKING);
  }

  @Override
  public Device device() {
    return Device.cuda(ordinal);
  }

  @Override
  public long stream() {
    return own;
  }

  @Override
  public int onDevice(IntSupplier function) {
    check("hipSetDevice", invoke("hipSetDevice", ordinal));
    return function.getAsInt();
  }

  @Override
  public void follow(long stream) {
    long event = eventAfter(stream);
    call("hipStreamWaitEvent", own, event, 0);
    call("hipEventDestroy", event);
  }

  @Override
  public Transfer mark() {
    long event = eventAfter(own);
    return new Transfer() {
      @Override
      public boolean poll() {
        int status = invoke("hipEventQuery", event);
        if (status == NOT_READY) {
          return false;
        }
        check("hipEventQuery", status);
        call("hipEventDestroy", event);
        return true;
      }

      @Override
      public boolean orderBefore(long stream) {
        call("hipStreamWaitEvent", stream, event, 0);
        return true;
      }
    };
  }

  @Override
  public void close() {
    call("hipStreamDestroy", own);
  }

  private long eventAfter(long stream) {
    long event = create("hipEventCreateWithFlags", EVENT_DISABLE_TIMING);
    call("hipEventRecord", event, stream);
    return event;
  }

  private long create(String function, int flags) {
    long[] handle = new long[1];
    call(function, handle, flags);
    return handle[0];
  }

  private void call(String function, Object... arguments) {
    check(function, onDevice(() -> invoke(function, arguments)));
  }

  private int invoke(String function, Object... arguments) {
    return hip.getFunction(function).invokeInt(arguments);
  }

  private void check(String function, int status) {
    if (status != 0) {
      String words =
          hip.getFunction("hipGetErrorString").invokeString(new Object[] {status}, false);
      throw new DistributedException(function + " failed: " + words);
    }
  }
}
