package org.dl4jdist.collectives.executor.cuda;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.executor.Task;

/**
 * One communicator's sends and receives on GPU memory. Each direction between two ranks has a
 * stream of its own, so that none waits for another, or for a collective.
 */
final class Messages implements AutoCloseable {
  private record Route(int from, int to) {}

  private final Wiring wiring;
  private final int channels;
  private final Queue<Transfer> submitted = new ConcurrentLinkedQueue<>();
  private final Map<Integer, Correspondent> correspondents = new HashMap<>();
  private final Map<Route, Pipe> pipes = new ConcurrentHashMap<>();
  private volatile boolean aborted;

  Messages(Wiring wiring, int channels) {
    this.wiring = wiring;
    this.channels = channels;
  }

  /** Takes calls on the caller's thread. The progress engine does everything else. */
  Task submit(List<Call> calls) {
    List<Transfer> transfers = new ArrayList<>();
    for (Call call : calls) {
      Transfer transfer = new Transfer(wiring.gpu(), call);
      transfers.add(transfer);
      submitted.add(transfer);
    }
    return new Batch(transfers);
  }

  private synchronized boolean advanceAll() {
    if (aborted) {
      return false;
    }
    boolean moved = !submitted.isEmpty();
    for (Transfer next = submitted.poll(); next != null; next = submitted.poll()) {
      correspondents
          .computeIfAbsent(
              next.call().peer(), peer -> new Correspondent(wiring.group(), peer, this::pipe))
          .add(next);
    }
    for (Correspondent correspondent : correspondents.values()) {
      moved |= correspondent.advance();
    }
    for (Pipe pipe : pipes.values()) {
      moved |= pipe.advance();
    }
    return moved;
  }

  private Pipe pipe(int from, int to) {
    Pipe pipe =
        pipes.computeIfAbsent(new Route(from, to), key -> new Pipe(wiring, from, to, channels));
    if (aborted) {
      pipe.queue().status().abort();
    }
    return pipe;
  }

  long bytesSent() {
    return pipes.values().stream().mapToLong(pipe -> pipe.queue().bytesSent()).sum();
  }

  void abort() {
    aborted = true;
    pipes.values().forEach(pipe -> pipe.queue().status().abort());
  }

  @Override
  public synchronized void close() {
    abort();
    submitted.forEach(Transfer::discard);
    correspondents.values().forEach(Correspondent::discard);
    pipes.values().forEach(Pipe::close);
  }

  /** Calls that were submitted as one. */
  private final class Batch implements Task {
    private final List<Transfer> transfers;

    Batch(List<Transfer> transfers) {
      this.transfers = transfers;
    }

    @Override
    public boolean advance() {
      return advanceAll();
    }

    @Override
    public boolean isDone() {
      return transfers.stream().allMatch(Transfer::isDone);
    }

    @Override
    public boolean needsPolling() {
      return true;
    }

    @Override
    public boolean orderBefore(long stream) {
      return transfers.stream().allMatch(transfer -> transfer.orderBefore(stream));
    }
  }
}
