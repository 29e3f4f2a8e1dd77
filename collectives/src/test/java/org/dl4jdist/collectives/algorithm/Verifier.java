package org.dl4jdist.collectives.algorithm;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.algorithm.Schedule.Area;
import org.dl4jdist.collectives.algorithm.Schedule.Local;
import org.dl4jdist.collectives.algorithm.Schedule.Operand;
import org.dl4jdist.collectives.algorithm.Schedule.Peer;
import org.dl4jdist.collectives.algorithm.Schedule.Step;

/**
 * Runs all ranks' schedules together on symbols, over FIFOs of the fewest slots allowed.
 *
 * <p>One run of one round proves every run. Each end of a FIFO belongs to one channel, so a step
 * that can run stays able to, and all interleavings end in the same state. Accesses of different
 * channels to one chunk are checked to be ordered by messages. A round leaves the FIFOs empty, so
 * the next can follow it. Both ends of a message name equally long chunks, so skipping empty steps
 * takes whole messages away, which only makes room.
 */
final class Verifier {
  /** What the schedules are said to do. */
  record Claim(Operation operation, int root, boolean uneven) {}

  /** A schedule is wrong. */
  static final class Flaw extends RuntimeException {
    private static final long serialVersionUID = 1;

    Flaw(String message) {
      super(message);
    }
  }

  private record Message(List<Value> values, Event sent) {}

  private static final class Fifo {
    final Deque<Message> slots = new ArrayDeque<>(Schedule.MIN_SLOTS);
    Runner sender;
    Runner receiver;
  }

  /** A channel, and how far it has got. */
  private static final class Runner {
    final int rank;
    final int channel;
    final List<Step> steps;
    int next;
    Event latest;

    Runner(int rank, int channel, List<Step> steps) {
      this.rank = rank;
      this.channel = channel;
      this.steps = steps;
    }

    @Override
    public String toString() {
      return "rank " + rank + ", channel " + channel + ", step " + next;
    }
  }

  private final Claim claim;
  private final int size;
  private final int perPart;
  private final int perSlot;
  private final List<SymbolicMemory> memories = new ArrayList<>();
  private final List<Runner> runners = new ArrayList<>();
  private final Map<Long, Fifo> fifos = new HashMap<>();
  private final Deque<Runner> awake = new ArrayDeque<>();
  private int events;

  private Verifier(Claim claim, List<Schedule> schedules, boolean inPlace) {
    this.claim = claim;
    size = schedules.size();
    perPart = schedules.get(0).chunksPerPart();
    perSlot = schedules.get(0).chunksPerSlot();
    for (int rank = 0; rank < size; rank++) {
      Schedule schedule = schedules.get(rank);
      require(
          schedule.chunksPerPart() == perPart && schedule.chunksPerSlot() == perSlot,
          "the ranks cut their arrays differently");
      memories.add(new SymbolicMemory(claim, rank, size, perPart, inPlace));
      for (int channel = 0; channel < schedule.channels().size(); channel++) {
        runners.add(new Runner(rank, channel, schedule.channels().get(channel).steps()));
      }
    }
  }

  /**
   * Throws a {@link Flaw} unless the schedules, one for each rank, do what is claimed. The run is
   * in place wherever the operation can be. That covers out of place too, since it may read through
   * neither array's name what was put there under the other's.
   */
  static void verify(Claim claim, List<Schedule> schedules) {
    Verifier verifier = new Verifier(claim, schedules, claim.operation != Operation.ALL_TO_ALL);
    verifier.run();
    if (claim.operation == Operation.BARRIER) {
      verifier.checkBarrier();
    } else {
      verifier.checkOutputs();
    }
  }

  static void require(boolean condition, String otherwise) {
    if (!condition) {
      throw new Flaw(otherwise);
    }
  }

  private void run() {
    awake.addAll(runners);
    while (!awake.isEmpty()) {
      Runner runner = awake.poll();
      try {
        while (runner.next < runner.steps.size() && isReady(runner)) {
          execute(runner, runner.steps.get(runner.next));
          runner.next++;
        }
      } catch (Flaw flaw) {
        throw new Flaw(runner + ": " + flaw.getMessage());
      }
    }
    List<Runner> stuck =
        runners.stream().filter(runner -> runner.next < runner.steps.size()).limit(8).toList();
    require(stuck.isEmpty(), "deadlock at " + stuck);
    require(
        fifos.values().stream().allMatch(fifo -> fifo.slots.isEmpty()),
        "a message is never received");
  }

  private boolean isReady(Runner runner) {
    Step step = runner.steps.get(runner.next);
    for (Operand source : step.sources()) {
      if (source instanceof Peer peer && inbound(runner, peer).slots.isEmpty()) {
        return false;
      }
    }
    for (Operand destination : step.destinations()) {
      if (destination instanceof Peer peer
          && outbound(runner, peer).slots.size() == Schedule.MIN_SLOTS) {
        return false;
      }
    }
    return true;
  }

  private void execute(Runner runner, Step step) {
    checkForm(step);
    Event event = new Event(events++, runner.rank, runner.channel);
    if (runner.latest != null) {
      event.causes.add(runner.latest);
    }
    runner.latest = event;
    List<List<Value>> received = new ArrayList<>();
    for (Operand source : step.sources()) {
      received.add(source instanceof Peer peer ? receive(runner, peer, step, event) : null);
    }
    SymbolicMemory memory = memories.get(runner.rank);
    List<Value> results = new ArrayList<>();
    for (int i = 0; i < step.chunks().size(); i++) {
      List<Value> values = new ArrayList<>();
      for (int source = 0; source < received.size(); source++) {
        values.add(
            step.sources().get(source) instanceof Local local
                ? memory.read(local.area(), local.chunks().get(i), event)
                : received.get(source).get(i));
      }
      results.add(combine(values, step, step.chunks().get(i)));
    }
    for (Operand destination : step.destinations()) {
      if (destination instanceof Local local) {
        for (int i = 0; i < results.size(); i++) {
          memory.write(local.area(), local.chunks().get(i), results.get(i), event);
        }
      } else {
        require(results.size() <= perSlot, "sends more chunks than fit a slot");
        Fifo fifo = outbound(runner, (Peer) destination);
        fifo.slots.add(new Message(results, event));
        wake(fifo.receiver);
      }
    }
  }

  private List<Value> receive(Runner runner, Peer peer, Step step, Event event) {
    Fifo fifo = inbound(runner, peer);
    Message message = fifo.slots.remove();
    require(message.values.size() == step.chunks().size(), "gets a message of another length");
    event.causes.add(message.sent);
    wake(fifo.sender);
    return message.values;
  }

  private Value combine(List<Value> values, Step step, int chunk) {
    if (claim.operation == Operation.BARRIER) {
      return values.get(0);
    }
    require(
        values.size() == 1 || claim.operation.reduces(), "reduces in an operation that does not");
    require(values.size() > 1 || !step.completes(), "divides in a step that only copies");
    Value result = Value.reduce(values);
    // An even all-to-all's parts are equally long; an uneven one's steps are checked by checkForm.
    int period = claim.operation == Operation.ALL_TO_ALL ? perPart : Integer.MAX_VALUE;
    require(result.chunk() % period == chunk % period, "takes its length from another chunk");
    return step.completes() ? result.divide(size) : result;
  }

  private void checkForm(Step step) {
    for (List<Operand> operands : List.of(step.sources(), step.destinations())) {
      require(!operands.isEmpty(), "lacks a source or a destination");
      List<Operand> peers = operands.stream().filter(Peer.class::isInstance).toList();
      require(new HashSet<>(peers).size() == peers.size(), "names a connection twice");
      for (Operand operand : operands) {
        require(
            !(operand instanceof Local local) || local.chunks().size() == step.chunks().size(),
            "has operands of different lengths");
      }
    }
    if (claim.uneven && claim.operation == Operation.ALL_TO_ALL) {
      require(
          step.sources().contains(new Local(Area.INPUT, step.chunks()))
              || step.destinations().contains(new Local(Area.OUTPUT, step.chunks())),
          "moves a part whose length this rank cannot know");
    }
  }

  private Fifo inbound(Runner runner, Peer peer) {
    Fifo fifo = fifo(peer.rank(), runner.rank, peer.link());
    require(
        fifo.receiver == null || fifo.receiver == runner, "shares a connection between channels");
    fifo.receiver = runner;
    return fifo;
  }

  private Fifo outbound(Runner runner, Peer peer) {
    Fifo fifo = fifo(runner.rank, peer.rank(), peer.link());
    require(fifo.sender == null || fifo.sender == runner, "shares a connection between channels");
    fifo.sender = runner;
    return fifo;
  }

  private Fifo fifo(int from, int to, int link) {
    require(
        from != to && Math.min(from, to) >= 0 && Math.max(from, to) < size, "names no other rank");
    return fifos.computeIfAbsent(((long) link * size + from) * size + to, key -> new Fifo());
  }

  private void wake(Runner runner) {
    if (runner != null) {
      awake.add(runner);
    }
  }

  private void checkOutputs() {
    Operation operation = claim.operation;
    List<Value> first = memories.get(0).output();
    for (int rank = 0; rank < size; rank++) {
      List<Value> output = memories.get(rank).output();
      for (int chunk = 0; chunk < output.size(); chunk++) {
        Value value = output.get(chunk);
        int origin = operation.partsInput() ? rank * perPart + chunk % perPart : chunk;
        int giver = operation.partsOutput() ? chunk / perPart : claim.root;
        String flaw = null;
        if (value == null || value.chunk() != origin) {
          flaw = value == null ? "is never written" : "holds another chunk";
        } else if (operation.reduces()
            ? value.ranks().cardinality() < size
            : !value.ranks().get(giver)) {
          flaw = "lacks a contribution";
        } else if (operation.reduces() && size > 1 && !value.divided()) {
          flaw = "is never divided";
        } else if (operation == Operation.ALL_REDUCE && value.order() != first.get(chunk).order()) {
          flaw = "is reduced in another order than on rank 0";
        }
        if (flaw != null) {
          throw new Flaw("rank " + rank + ": output chunk " + chunk + " " + flaw);
        }
      }
    }
  }

  private void checkBarrier() {
    for (int rank = 0; rank < size; rank++) {
      BitSet entered = new BitSet();
      entered.set(rank);
      for (Runner runner : runners) {
        if (runner.rank == rank && runner.latest != null) {
          runner.latest.follows(
              event -> {
                entered.set(event.rank);
                return false;
              });
        }
      }
      require(
          entered.cardinality() == size,
          "rank " + rank + " can leave before rank " + entered.nextClearBit(0) + " has entered");
    }
  }
}
