package org.dl4jdist.collectives.executor.host;

import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.algorithm.Schedule;
import org.dl4jdist.collectives.algorithm.Schedule.Area;
import org.dl4jdist.collectives.algorithm.Schedule.Local;
import org.dl4jdist.collectives.algorithm.Schedule.Operand;
import org.dl4jdist.collectives.algorithm.Schedule.Peer;
import org.dl4jdist.collectives.algorithm.Schedule.Step;
import org.dl4jdist.collectives.memory.Region;
import org.dl4jdist.collectives.transport.Receiver;
import org.dl4jdist.collectives.transport.Sender;

/**
 * A schedule bound to its connections. It is built once and runs call after call, one at a time.
 */
final class Program implements AutoCloseable {
  private final Operation operation;
  private final Links links;
  private final Workspace workspace;
  private final Set<Operand> targets;
  private final Region scratch;
  private final Channel[] channels;
  private int runningChannels;

  /** Binds a schedule whose connections {@link #connect} has made. */
  Program(Schedule schedule, Operation operation, Links links, Workspace workspace) {
    this.operation = operation;
    this.links = links;
    this.workspace = workspace;
    targets =
        schedule.channels().stream()
            .flatMap(channel -> channel.steps().stream())
            .flatMap(step -> step.destinations().stream())
            .collect(Collectors.toSet());
    long slices = schedule.channels().stream().mapToLong(Program::scratchSlices).sum();
    scratch = Region.allocate(slices * workspace.sliceBytes);
    channels = new Channel[schedule.channels().size()];
    long nextScratch = scratch.address();
    for (int i = 0; i < channels.length; i++) {
      Schedule.Channel channel = schedule.channels().get(i);
      long own = nextScratch;
      channels[i] =
          new Channel(channel.steps().stream().map(s -> bind(s, own)).toArray(BoundStep[]::new));
      nextScratch += scratchSlices(channel) * workspace.sliceBytes;
    }
  }

  /** Asks for every connection that a schedule names, and returns whether all are there. */
  static boolean connect(Schedule schedule, Links links) {
    boolean all = true;
    for (Schedule.Channel channel : schedule.channels()) {
      for (Step step : channel.steps()) {
        for (Operand source : step.sources()) {
          all &= !(source instanceof Peer peer) || links.from(peer.rank(), peer.link()).isPresent();
        }
        for (Operand target : step.destinations()) {
          all &= !(target instanceof Peer peer) || links.to(peer.rank(), peer.link()).isPresent();
        }
      }
    }
    return all;
  }

  void begin(Call call, long inputAddress, long signature) {
    workspace.begin(call, inputAddress, signature);
    runningChannels = 0;
    for (Channel channel : channels) {
      channel.begin();
      runningChannels += channel.running ? 1 : 0;
    }
  }

  /** Takes each channel at most to the end of its round, so that other calls get their turn. */
  boolean advance() {
    boolean moved = false;
    for (Channel channel : channels) {
      if (channel.running) {
        moved |= channel.advance();
        runningChannels -= channel.running ? 0 : 1;
      }
    }
    return moved;
  }

  /** Returns whether every step has run, and the caller's memory is the caller's again. */
  boolean hasEnded() {
    return runningChannels == 0 && workspace.reclaim();
  }

  @Override
  public void close() {
    scratch.close();
  }

  private BoundStep bind(Step step, long ownScratch) {
    boolean byOutput = step.measuredIn(operation) == Area.OUTPUT;
    return new BoundStep(
        workspace,
        (byOutput ? workspace.output : workspace.input).select(step.chunks()),
        bind(step.sources(), true, ownScratch),
        bind(step.destinations(), false, ownScratch),
        step.completes());
  }

  private Place[] bind(List<Operand> operands, boolean read, long ownScratch) {
    return operands.stream()
        .map(o -> o instanceof Peer peer ? bind(peer, read) : bind((Local) o, ownScratch))
        .toArray(Place[]::new);
  }

  private Place bind(Peer peer, boolean read) {
    if (!read) {
      return new Place.Outbound(links.to(peer.rank(), peer.link()).orElseThrow());
    }
    Receiver receiver = links.from(peer.rank(), peer.link()).orElseThrow();
    Sender reply = null;
    // The peer's schedule then names both connections too, and it pairs them before it sends.
    if (targets.contains(peer)) {
      reply = links.to(peer.rank(), peer.link()).orElseThrow();
      receiver.connection().pairWith(reply.connection());
      reply.connection().pairWith(receiver.connection());
    }
    return new Place.Inbound(peer.rank(), receiver, reply);
  }

  private Place bind(Local local, long ownScratch) {
    long slice = workspace.sliceBytes;
    return switch (local.area()) {
      case INPUT -> new Place.Array(workspace.input.select(local.chunks()));
      case OUTPUT -> new Place.Array(workspace.output.select(local.chunks()));
      case SCRATCH ->
          new Place.Scratch(
              local.chunks().stream().mapToLong(index -> ownScratch + index * slice).toArray());
    };
  }

  private static long scratchSlices(Schedule.Channel channel) {
    return channel.steps().stream()
        .flatMap(step -> step.locals(Area.SCRATCH))
        .flatMap(local -> local.chunks().stream())
        .mapToLong(index -> index + 1L)
        .max()
        .orElse(0);
  }

  /** How far one channel has come. The step that is next has been measured. */
  private static final class Channel {
    private final BoundStep[] steps;
    private long round;
    private int next;
    private boolean anotherRound;
    private boolean running;

    Channel(BoundStep[] steps) {
      this.steps = steps;
    }

    void begin() {
      running = steps.length > 0;
      if (running) {
        beginRound(0);
      }
    }

    private void beginRound(long number) {
      round = number;
      next = 0;
      anotherRound = steps[0].measure(round);
    }

    boolean advance() {
      int first = next;
      while (steps[next].tryRun()) {
        if (++next == steps.length) {
          running = anotherRound;
          if (running) {
            beginRound(round + 1);
          }
          return true;
        }
        anotherRound |= steps[next].measure(round);
      }
      return next > first;
    }
  }
}
