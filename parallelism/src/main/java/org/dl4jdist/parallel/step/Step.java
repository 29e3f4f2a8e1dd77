package org.dl4jdist.parallel.step;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.function.Consumer;
import org.dl4jdist.parallel.network.Activation;
import org.dl4jdist.parallel.network.Arena;
import org.dl4jdist.parallel.network.Batch;
import org.dl4jdist.parallel.network.Pass;
import org.dl4jdist.parallel.network.Slot;
import org.dl4jdist.parallel.network.Unit;
import org.dl4jdist.parallel.network.UnitGraph.Node;
import org.dl4jdist.parallel.step.Program.Instruction;
import org.dl4jdist.parallel.step.Spans.Kind;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.factory.Nd4j;

/** Runs this rank's share of a batch through its units, under every strategy. */
final class Step {
  private final Layout layout;
  private final Weights weights;
  private final Spans spans;
  private final Program training;
  private final Program inference;
  private final List<Unit> units;
  private final int microBatches;
  private final boolean pipelined;
  private final String scratch = "dl4j-dist-scratch-" + UUID.randomUUID();
  private final List<Arena> arenas = new ArrayList<>();
  private final Deque<Arena> unused = new ArrayDeque<>();

  /** Sees the edges that a micro-batch has left in a stage, before their memory is used again. */
  interface Observer {
    void forwardDone(int micro, Map<String, Activation> edges);
  }

  Step(Setup setup, Weights weights, boolean recompute) {
    this.layout = setup.layout();
    this.weights = weights;
    this.spans = setup.spans();
    training = Program.training(layout, recompute);
    inference = Program.inference(layout);
    units = layout.heldUnits();
    microBatches = layout.microBatches();
    pipelined = setup.isPipelined();
  }

  /**
   * Runs the forward passes, and in training the backward ones, which start the gradients on their
   * way. Returns this rank's part of the loss.
   */
  double run(Batch share, Pass.Step step, Observer observer) {
    Program program = step.training() ? training : inference;
    var random = Nd4j.getRandom();
    long rootState = random.rootState();
    long nodeState = random.nodeState();
    try {
      if (step.training()) {
        units.forEach(unit -> unit.prepare(share));
      }
      weights.begin(program.visits(), step.examples());
      Run run = new Run(share, step, observer);
      program.instructions().forEach(run::execute);
      long start = spans.start();
      layout.boundary().flush();
      bubble("drain", Spans.WHOLE_STEP, start);
      return run.loss;
    } finally {
      // Shares of different sizes draw different amounts, which the user's generator must hide.
      random.setStates(rootState, nodeState);
      arenas.forEach(Arena::close);
      unused.clear();
      unused.addAll(arenas);
    }
  }

  void free() {
    arenas.forEach(Arena::free);
  }

  private void bubble(String awaited, int micro, long start) {
    if (pipelined) {
      spans.end(Kind.BUBBLE, awaited, micro, start);
    }
  }

  private Arena takeArena() {
    if (unused.isEmpty()) {
      arenas.add(new Arena(scratch));
      unused.push(arenas.get(arenas.size() - 1));
    }
    Arena arena = unused.pop();
    arena.open();
    return arena;
  }

  private void giveBack(Arena arena) {
    arena.close();
    unused.push(arena);
  }

  /** The state of one walk through a program. */
  private final class Run {
    private final Batch share;
    private final Pass.Step step;
    private final Observer observer;
    private final Map<Action, Flight> flights = new HashMap<>();
    private double loss;

    Run(Batch share, Pass.Step step, Observer observer) {
      this.share = share;
      this.step = step;
      this.observer = observer;
    }

    void execute(Instruction instruction) {
      Visit visit = instruction.visit();
      boolean accumulate = visit != null && weights.acquire(visit);
      Node node = instruction.node();
      if (node == null) {
        move(instruction);
      } else {
        long start = spans.start();
        compute(instruction, node, accumulate);
        Kind kind = instruction.op() == Program.Op.FORWARD ? Kind.FORWARD : Kind.BACKWARD;
        spans.end(kind, node.name(), instruction.micro(), start);
      }
      if (visit != null) {
        weights.release(visit);
      }
    }

    private void compute(Instruction instruction, Node node, boolean accumulate) {
      switch (instruction.op()) {
        case FORWARD -> inside(instruction, flight -> flight.forward(node));
        case BACKWARD ->
            inside(
                instruction,
                flight ->
                    loss +=
                        flight.backward(
                            node,
                            instruction.edges(),
                            accumulate,
                            slot -> finished(instruction.visit(), slot)));
        case FINISH_GRADIENT -> node.unit().finishGradient(accumulate);
        default -> node.unit().contributeNothing(accumulate);
      }
    }

    private void finished(@Nullable Visit visit, Slot slot) {
      if (visit != null && visit.last()) {
        Arena.runOutside(() -> weights.finished(visit.unit(), slot));
      }
    }

    private void move(Instruction instruction) {
      Boundary boundary = layout.boundary();
      int micro = instruction.micro();
      switch (instruction.op()) {
        case START -> {
          Batch batch = share.part(micro, microBatches);
          flights.put(
              keyOf(instruction), new Flight(instruction.stage(), batch, micro, step, takeArena()));
          long start = spans.start();
          inside(instruction, flight -> flight.receive(layout.graph().inputs(), boundary));
          bubble("activations", micro, start);
        }
        case SEND -> {
          inside(instruction, flight -> flight.send(boundary));
          observer.forwardDone(micro, flight(instruction).edges());
        }
        case RECEIVE_GRADIENTS -> {
          long start = spans.start();
          inside(instruction, flight -> flight.receiveGradients(boundary));
          bubble("gradients", micro, start);
        }
        case SEND_GRADIENTS -> inside(instruction, flight -> flight.sendGradients(boundary));
        case ENTER -> flight(instruction).enter(takeArena());
        case LEAVE -> {
          Arena inner = flight(instruction).arena();
          flight(instruction).leave(instruction.edges());
          giveBack(inner);
        }
        default -> {
          flight(instruction).end();
          giveBack(flight(instruction).arena());
          flights.remove(keyOf(instruction));
        }
      }
    }

    private void inside(Instruction instruction, Consumer<Flight> work) {
      Flight flight = flight(instruction);
      flight.arena().runInside(() -> work.accept(flight));
    }

    private Flight flight(Instruction instruction) {
      return Objects.requireNonNull(flights.get(keyOf(instruction)), "backward before forward");
    }

    private static Action keyOf(Instruction instruction) {
      return Action.forward(instruction.stage(), instruction.micro());
    }
  }
}
