package org.dl4jdist.collectives.kit;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.IntBuffer;
import java.util.ArrayList;
import java.util.List;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.CallMismatchException;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.RankFailedException;
import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.collectives.Work;
import org.dl4jdist.collectives.conformance.ArbitraryBits;
import org.dl4jdist.collectives.conformance.Case;
import org.dl4jdist.collectives.conformance.Conformance;
import org.dl4jdist.collectives.conformance.GpuArena;
import org.dl4jdist.collectives.cuda.Cuda;
import org.dl4jdist.collectives.cuda.Gpu;
import org.dl4jdist.collectives.cuda.Stream;

/** What every rank of a stage does, as a thread or as a process. It throws if the stage fails. */
enum Drill {
  /** Every operation, type and reduction. */
  CONFORM,

  /** The same cases, but for those that the backend refuses. */
  CONFORM_IF_ABLE,

  /** A few random cases, for stages that are repeated for each algorithm. */
  SAMPLE,

  /** See {@link ArbitraryBits}. */
  ROUND,

  /** Calls queued back to back, where a missing fence would show. It needs an odd rank count. */
  SOAK,

  /** The ranks make different calls. */
  DISAGREE,

  /** Rank 1's process ends without a word while rank 0's kernel waits for it. */
  DIE;

  private static final int ARENA_BYTES = 64 << 20;

  void run(Communicator world, boolean quick) {
    Gpu gpu = Cuda.forLocalRank(world.localRank());
    try (GpuArena arena = new GpuArena(gpu, ARENA_BYTES)) {
      switch (this) {
        case CONFORM -> Conformance.check(world, arena, allCases(quick));
        case CONFORM_IF_ABLE -> Conformance.checkSupported(world, arena, allCases(quick));
        case SAMPLE -> Conformance.check(world, arena, Case.random(2, quick ? 4 : 60, 32_769));
        case ROUND -> ArbitraryBits.check(world, arena);
        case SOAK -> soak(world, arena, quick);
        case DISAGREE -> disagree(world, counting(arena, 100));
        case DIE -> die(world, gpu, counting(arena, 100));
      }
    }
  }

  private static List<Case> allCases(boolean quick) {
    List<Case> cases = new ArrayList<>(Case.standard(quick ? 4099 : 300_007));
    cases.addAll(Case.random(1, quick ? 0 : 200, 32_769));
    return cases;
  }

  /** Each sum multiplies by an odd number, which loses no bit, so one stale read stays visible. */
  private static void soak(Communicator world, GpuArena arena, boolean quick) {
    int calls = quick ? 10 : 2000;
    for (int count : new int[] {1, 1001, quick ? 4099 : 1_000_003}) {
      Buffer data = counting(arena, count);
      Work last = world.submit(Call.allReduce(data, data, ReduceOp.SUM));
      int factor = world.size();
      for (int call = 1; call < calls; call++) {
        last = world.submit(Call.allReduce(data, data, ReduceOp.SUM));
        factor *= world.size();
      }
      last.await();
      IntBuffer sums = ints(arena.download(data));
      for (int i = 0; i < count; i++) {
        if (sums.get(i) != (i + 1) * factor) {
          throw new AssertionError(
              "Rank %d: element %d of %d is wrong after %d sums"
                  .formatted(world.rank(), i, count, calls));
        }
      }
    }
  }

  private static void disagree(Communicator world, Buffer data) {
    Call call = Call.allReduce(data, data, world.rank() == 0 ? ReduceOp.SUM : ReduceOp.MAX);
    expect(CallMismatchException.class, () -> world.run(call));
  }

  private static void die(Communicator world, Gpu gpu, Buffer data) {
    Call call = Call.allReduce(data, data, ReduceOp.SUM);
    world.run(call);
    if (world.rank() == 1) {
      world.run(Call.receive(Buffer.allocate(1, ElementType.UINT8), 0, 0));
      Runtime.getRuntime().halt(0);
    }
    try (Stream stream = Stream.create(gpu)) {
      Work work = world.submit(call);
      work.awaitOn(stream.handle());
      Work cue = world.submit(Call.send(Buffer.allocate(1, ElementType.UINT8), 1, 0));
      // This returns only once the kernel has left the GPU.
      stream.synchronize();
      expect(
          RankFailedException.class,
          () -> {
            cue.await();
            work.await();
          });
    }
  }

  private static void expect(Class<? extends DistributedException> failure, Runnable action) {
    try {
      action.run();
    } catch (DistributedException e) {
      if (failure.isInstance(e)) {
        return;
      }
      throw e;
    }
    throw new AssertionError("The call succeeded, and should have thrown " + failure.getName());
  }

  /** Returns the integers from 1 to {@code count}. */
  private static Buffer counting(GpuArena arena, int count) {
    byte[] image = new byte[count * Integer.BYTES];
    IntBuffer values = ints(image);
    for (int i = 0; i < count; i++) {
      values.put(i + 1);
    }
    Buffer bytes = arena.upload(image);
    return Buffer.at(bytes.address(), count, ElementType.INT32, bytes.device(), bytes);
  }

  private static IntBuffer ints(byte[] image) {
    return ByteBuffer.wrap(image).order(ByteOrder.LITTLE_ENDIAN).asIntBuffer();
  }
}
