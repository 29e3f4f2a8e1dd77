package org.dl4jdist.collectives.executor.cuda;

import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.algorithm.Protocol;
import org.dl4jdist.collectives.algorithm.Schedule;
import org.dl4jdist.collectives.algorithm.Schedule.Area;
import org.dl4jdist.collectives.algorithm.Schedule.Local;
import org.dl4jdist.collectives.algorithm.Schedule.Operand;
import org.dl4jdist.collectives.algorithm.Schedule.Peer;
import org.dl4jdist.collectives.algorithm.Schedule.Step;
import org.dl4jdist.collectives.transport.Lane;
import org.jspecify.annotations.Nullable;

/**
 * This rank's end of the messages from one rank to another, or to itself. They are launched in the
 * order in which they were matched, which is the same at both ends.
 */
final class Pipe implements AutoCloseable {
  /** Far below the depth at which a launch would block the progress engine. */
  private static final int MAX_LAUNCHED = 16;

  private record Matched(Call call, long number, List<Transfer> transfers) {}

  private final KernelQueue queue;
  private final Schedule schedule;
  private final CompletableFuture<?> connected;
  private final Queue<Matched> matched = new ArrayDeque<>();
  private final Queue<Flight> launched = new ArrayDeque<>();
  private @Nullable Program program;

  Pipe(Wiring wiring, int from, int to, int channels) {
    int rank = wiring.group().rank();
    queue = new KernelQueue(wiring, Lane.Use.DEVICE_MESSAGES);
    schedule =
        new Schedule(
            channels,
            1,
            IntStream.range(0, channels).mapToObj(c -> channel(rank, from, to, c)).toList());
    connected = queue.connect(schedule, Protocol.SIMPLE);
  }

  private static Schedule.Channel channel(int rank, int from, int to, int index) {
    List<Integer> chunk = List.of(index);
    Operand source = from == rank ? new Local(Area.INPUT, chunk) : new Peer(from, index);
    Operand destination = to == rank ? new Local(Area.OUTPUT, chunk) : new Peer(to, index);
    return new Schedule.Channel(
        List.of(new Step(chunk, List.of(source), List.of(destination), false)));
  }

  /** Adds a message that both ends have agreed on, and the transfers that end with it. */
  void add(Call call, long number, Transfer... transfers) {
    matched.add(new Matched(call, number, List.of(transfers)));
  }

  boolean advance() {
    boolean moved = false;
    while (!matched.isEmpty() && launched.size() < MAX_LAUNCHED && connected.isDone()) {
      launch(matched.remove());
      moved = true;
    }
    while (!launched.isEmpty()) {
      moved |= launched.element().advance();
      if (!launched.element().isDone()) {
        break;
      }
      launched.remove();
    }
    return moved;
  }

  private void launch(Matched message) {
    if (program == null) {
      program = queue.compile(schedule, Protocol.SIMPLE, Operation.SEND);
    }
    message.transfers.forEach(transfer -> transfer.precede(queue));
    Flight flight = queue.launch(program, message.call, message.number);
    message.transfers.forEach(transfer -> transfer.launched(flight));
    launched.add(flight);
  }

  KernelQueue queue() {
    return queue;
  }

  @Override
  public void close() {
    matched.forEach(message -> message.transfers.forEach(Transfer::discard));
    queue.close();
  }
}
