package org.dl4jdist.collectives.executor.cuda;

import java.nio.LongBuffer;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.algorithm.Protocol;
import org.dl4jdist.collectives.algorithm.Schedule;
import org.dl4jdist.collectives.cuda.CudaException;
import org.dl4jdist.collectives.cuda.Event;
import org.dl4jdist.collectives.cuda.PinnedMemory;
import org.dl4jdist.collectives.cuda.Reclaimer;
import org.dl4jdist.collectives.cuda.Stream;
import org.dl4jdist.collectives.transport.Lane;
import org.jspecify.annotations.Nullable;

/**
 * A stream of our own, on which kernels run one after another, with the connections and memory that
 * they share. One thread at a time launches, while another may be advancing earlier launches.
 */
final class KernelQueue implements AutoCloseable {
  private static final int LAUNCH_WORDS = 18;

  /** Aborted kernels end at once, unless the caller's own stream holds them up. */
  private static final Duration WIND_DOWN = Duration.ofSeconds(10);

  private static final Duration WIND_DOWN_NAP = Duration.ofMillis(1);

  private final Wiring wiring;
  private final Status status;
  private final Stream stream;
  private final Tables tables;
  private final Ends ends;
  private final Scratch scratch;
  private final Scratch inputCopy;
  private final Scratch partTables;
  private final long poisoned;
  private final LongBuffer words = LongBuffer.allocate(LAUNCH_WORDS);
  private final Queue<Flight> flights = new ConcurrentLinkedQueue<>();
  private final Queue<PinnedMemory> spareParts = new ConcurrentLinkedQueue<>();
  private final AtomicLong bytesSent = new AtomicLong();
  private long launches;

  KernelQueue(Wiring wiring, Lane.Use use) {
    this.wiring = wiring;
    status = new Status(wiring.gpu());
    stream = Stream.createUrgent(wiring.gpu());
    tables = new Tables(wiring.gpu(), stream);
    ends = new Ends(wiring, use, tables);
    scratch = new Scratch(wiring.gpu());
    inputCopy = new Scratch(wiring.gpu());
    partTables = new Scratch(wiring.gpu());
    try {
      poisoned = tables.add(0);
    } catch (CudaException e) {
      stream.close();
      status.close();
      throw e;
    }
  }

  /** Starts making the connections that a schedule names. */
  CompletableFuture<?> connect(Schedule schedule, Protocol protocol) {
    return ends.connect(schedule, protocol);
  }

  /** Prepares a schedule whose connections have been made. */
  Program compile(Schedule schedule, Protocol protocol, Operation operation) {
    Program program = new Program(schedule, protocol, operation, ends, tables);
    tables.upload();
    return program;
  }

  /** Makes later launches wait for what an event has recorded. */
  void waitFor(Event event) {
    stream.waitFor(event);
  }

  /** Queues a call's kernel. */
  Flight launch(Program program, Call call, long signature) {
    Schedule schedule = program.schedule();
    int rank = wiring.group().rank();
    int ranks = wiring.group().size();
    Extent input = Extent.ofInput(schedule, call, rank, ranks);
    Extent output = Extent.ofOutput(schedule, call, rank, ranks);
    long sliceBytes = sliceBytes(program, input, output);
    long scratchAddress = scratch.reserve(program.scratchSlices() * sliceBytes);
    long inputAddress = inputAddress(call);
    int tableBytes = ranks * Extent.PART_WORDS * Long.BYTES;
    long table = call.isUneven() ? partTables.reserve(2L * tableBytes) : 0;
    PinnedMemory parts = call.isUneven() ? uploadParts(input, output, table, tableBytes) : null;

    words.clear().put(program.address()).put(scratchAddress).put(status.deviceAddress());
    words.put(poisoned).put(++launches).put(signature).put(sliceBytes);
    words.put(call.type().ordinal()).put(call.reduction().ordinal()).put(ranks);
    input.describe(words, inputAddress, table);
    output.describe(words, call.output().address(), table + tableBytes);

    Event ended = new Event(wiring.gpu());
    Flight flight = new Flight(this, program, call, launches, ended, parts);
    Reclaimer.kernelQueued();
    flights.add(flight);
    if (!schedule.channels().isEmpty()) {
      wiring.kernel().launch(stream, schedule.channels().size(), wiring.threads(), words.array());
    }
    ended.record(stream);
    bytesSent.addAndGet(program.bytesSent(input, output));
    return flight;
  }

  /** A call of one round takes a slice no longer than its chunks, which spares scratch memory. */
  private long sliceBytes(Program program, Extent input, Extent output) {
    long most = wiring.capacity(program.protocol()) / program.schedule().chunksPerSlot();
    long longest = Math.max(input.longestChunkBytes(), output.longestChunkBytes());
    return Math.min(most, longest + Wiring.PACK_BYTES) & -Wiring.PACK_BYTES;
  }

  private long inputAddress(Call call) {
    Buffer input = call.input();
    if (call.operation() != Operation.ALL_TO_ALL || !input.overlaps(call.output())) {
      return input.address();
    }
    long copy = inputCopy.reserve(input.bytes());
    stream.copy(copy, input.address(), input.bytes());
    return copy;
  }

  private PinnedMemory uploadParts(Extent input, Extent output, long table, int tableBytes) {
    PinnedMemory parts = spareParts.poll();
    if (parts == null) {
      parts = PinnedMemory.allocate(wiring.gpu(), 2 * tableBytes);
    }
    LongBuffer both = parts.view().asLongBuffer();
    input.describeParts(both);
    output.describeParts(both.position(tableBytes / Long.BYTES));
    stream.copy(table, parts.address(), 2L * tableBytes);
    return parts;
  }

  Wiring wiring() {
    return wiring;
  }

  Status status() {
    return status;
  }

  long bytesSent() {
    return bytesSent.get();
  }

  /** Returns whether all launches before this one have landed, and this one has not. */
  boolean isOldest(Flight flight) {
    return flight.equals(flights.peek());
  }

  void landed(Flight flight, @Nullable PinnedMemory parts) {
    flights.remove(flight);
    if (parts != null) {
      spareParts.add(parts);
    }
  }

  /** Stops the kernels that are left, which only a failed job has, and frees everything. */
  @Override
  public void close() {
    status.abort();
    boolean quiet = awaitKernels();
    flights.forEach(Flight::abandon);
    stream.close();
    // A kernel that may yet run keeps its memory.
    if (quiet) {
      spareParts.forEach(PinnedMemory::close);
      partTables.close();
      inputCopy.close();
      scratch.close();
      ends.close();
      tables.close();
      status.close();
    }
  }

  private boolean awaitKernels() {
    long start = System.nanoTime();
    try {
      while (!flights.stream().allMatch(Flight::hasEnded)) {
        if (System.nanoTime() - start > WIND_DOWN.toNanos()) {
          return false;
        }
        LockSupport.parkNanos(WIND_DOWN_NAP.toNanos());
      }
      return true;
    } catch (CudaException fault) {
      // Nothing runs in a context after a fault.
      return true;
    }
  }
}
