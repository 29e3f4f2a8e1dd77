package org.dl4jdist.collectives.executor.host;

import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Map;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.algorithm.Schedule;
import org.dl4jdist.collectives.executor.Group;
import org.dl4jdist.collectives.executor.Task;
import org.dl4jdist.collectives.memory.Memory;
import org.dl4jdist.collectives.memory.Region;
import org.dl4jdist.collectives.transport.FifoShape;
import org.dl4jdist.collectives.transport.Lane;
import org.jspecify.annotations.Nullable;

/**
 * Runs one communicator's calls on host memory. Any thread may create a task; all state is touched
 * only when tasks advance.
 */
public final class HostExecutor implements AutoCloseable {
  /** A larger copy of an all-to-all's input is freed after the call instead of being kept. */
  private static final long MAX_KEPT_COPY_BYTES = 32 << 20;

  private final Group group;
  private final FifoShape shape;
  private final Links collectiveLinks;
  private final Links messageLinks;
  private final Reducer reducer = new Reducer();
  private final IdentityHashMap<Schedule, Program> programs = new IdentityHashMap<>();
  private final Map<Integer, Mailbox> mailboxes = new HashMap<>();
  private @Nullable Region inputCopy;

  /** Creates the executor. All ranks of the group pass the same shape. */
  public HostExecutor(Group group, FifoShape shape) {
    this.group = group;
    this.shape = shape;
    collectiveLinks = new Links(group, Lane.Use.HOST_COLLECTIVES, shape);
    messageLinks = new Links(group, Lane.Use.HOST_MESSAGES, shape);
    // A small send does not wait for its receive, so it must be able to connect before that.
    // Nothing is allocated until a rank does.
    for (int rank = 0; rank < group.size(); rank++) {
      if (rank != group.rank()) {
        messageLinks.expect(rank, 0);
      }
    }
  }

  /** Returns a task for a collective, to be advanced only once the previous one is done. */
  public Task collective(Call call, Schedule schedule, long signature) {
    return new Collective(call, schedule, signature);
  }

  /** Returns a task for a send or receive. It takes its place in line when first advanced. */
  public Task message(Call call) {
    return new Message(call, this::mailbox);
  }

  /** Returns the payload bytes sent to other ranks so far. */
  public long bytesSent() {
    return collectiveLinks.bytesSent() + messageLinks.bytesSent();
  }

  @Override
  public void close() {
    programs.values().forEach(Program::close);
    programs.clear();
    mailboxes.clear();
    dropInputCopyAbove(-1);
  }

  private Mailbox mailbox(int peer) {
    return mailboxes.computeIfAbsent(
        peer,
        rank ->
            rank == group.rank()
                ? new OwnMailbox(group)
                : new PeerMailbox(group, rank, messageLinks, shape.slotBytes()));
  }

  private @Nullable Program program(Schedule schedule, Operation operation) {
    Program program = programs.get(schedule);
    if (program == null && Program.connect(schedule, collectiveLinks)) {
      Workspace workspace = new Workspace(group, schedule, shape.slotBytes(), reducer);
      program = new Program(schedule, operation, collectiveLinks, workspace);
      programs.put(schedule, program);
    }
    return program;
  }

  /** An all-to-all in place would overwrite parts that it has yet to send. */
  private long inputAddress(Call call) {
    if (call.operation() != Operation.ALL_TO_ALL || !call.input().overlaps(call.output())) {
      return call.input().address();
    }
    long bytes = call.input().bytes();
    if (inputCopy == null || inputCopy.bytes() < bytes) {
      dropInputCopyAbove(-1);
      inputCopy = Region.allocate(bytes);
    }
    Memory.copy(call.input().address(), inputCopy.address(), bytes);
    return inputCopy.address();
  }

  private void dropInputCopyAbove(long bytes) {
    if (inputCopy != null && inputCopy.bytes() > bytes) {
      inputCopy.close();
      inputCopy = null;
    }
  }

  private final class Collective implements Task {
    private final Call call;
    private final Schedule schedule;
    private final long signature;
    private @Nullable Program program;
    private boolean done;

    Collective(Call call, Schedule schedule, long signature) {
      this.call = call;
      this.schedule = schedule;
      this.signature = signature;
    }

    @Override
    public boolean advance() {
      Program running = program;
      if (running == null) {
        running = program(schedule, call.operation());
        if (running == null) {
          return false;
        }
        running.begin(call, inputAddress(call), signature);
        program = running;
      }
      boolean moved = running.advance();
      done = running.hasEnded();
      if (done) {
        dropInputCopyAbove(MAX_KEPT_COPY_BYTES);
      }
      return moved || done;
    }

    @Override
    public boolean isDone() {
      return done;
    }
  }
}
