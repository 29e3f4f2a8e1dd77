package org.dl4jdist.collectives.algorithm;

import static org.dl4jdist.collectives.algorithm.Verifier.require;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.algorithm.Schedule.Area;

/** One rank's arrays. It refuses accesses that the call forbids, and races between channels. */
final class SymbolicMemory {
  private static final class Cell {
    Value value;
    Event writer;
    final List<Event> readers = new ArrayList<>(1);
  }

  private final Operation operation;
  private final int rank;
  private final boolean readsInput;
  private final boolean writesOutput;
  private final Cell[] input;
  private final Cell[] output;
  private final Map<List<Integer>, Cell> scratch = new HashMap<>();

  SymbolicMemory(Verifier.Claim claim, int rank, int size, int perPart, boolean inPlace) {
    this.rank = rank;
    operation = claim.operation();
    boolean isRoot = rank == claim.root();
    boolean hasData = operation != Operation.BARRIER;
    readsInput =
        hasData && (isRoot || !List.of(Operation.BROADCAST, Operation.SCATTER).contains(operation));
    writesOutput =
        hasData && (isRoot || !List.of(Operation.REDUCE, Operation.GATHER).contains(operation));
    input = new Cell[perPart * (operation.partsInput() ? size : 1)];
    output = new Cell[perPart * (operation.partsOutput() ? size : 1)];
    int ownPart = rank * perPart;
    for (int chunk = 0; chunk < output.length; chunk++) {
      output[chunk] = new Cell();
    }
    for (int chunk = 0; chunk < input.length; chunk++) {
      int index = input.length < output.length ? ownPart + chunk : chunk;
      int alias = input.length > output.length ? chunk - ownPart : index;
      input[chunk] = inPlace && alias >= 0 && alias < output.length ? output[alias] : new Cell();
      input[chunk].value = readsInput ? Value.input(rank, index) : null;
    }
  }

  /** Returns the output's chunks, with null for any that no step wrote. */
  List<Value> output() {
    List<Value> values = new ArrayList<>();
    for (int chunk = 0; writesOutput && chunk < output.length; chunk++) {
      values.add(output[chunk].writer == null ? null : output[chunk].value);
    }
    return values;
  }

  Value read(Area area, int chunk, Event event) {
    Cell cell = cell(area, chunk, event);
    if (operation == Operation.BARRIER) {
      return Value.input(rank, 0);
    }
    // In place, the two arrays' names must not stand in for each other.
    require(area != Area.INPUT || cell.writer == null, "reads input that was overwritten in place");
    require(area == Area.INPUT || cell.writer != null, "reads a chunk before it is written");
    cell.readers.add(event);
    requireAfter(cell.writer, event);
    return cell.value;
  }

  void write(Area area, int chunk, Value value, Event event) {
    require(area != Area.INPUT, "writes to the input");
    Cell cell = cell(area, chunk, event);
    requireAfter(cell.writer, event);
    cell.readers.forEach(reader -> requireAfter(reader, event));
    cell.readers.clear();
    cell.writer = event;
    cell.value = value;
  }

  private static void requireAfter(Event earlier, Event later) {
    require(
        earlier == null || earlier.channel == later.channel || later.follows(earlier::equals),
        "races with another channel");
  }

  private Cell cell(Area area, int chunk, Event event) {
    if (area == Area.SCRATCH) {
      return scratch.computeIfAbsent(List.of(event.channel, chunk), key -> new Cell());
    }
    Cell[] cells = area == Area.INPUT ? input : output;
    require(area == Area.INPUT ? readsInput : writesOutput, "names an array that this rank lacks");
    require(chunk >= 0 && chunk < cells.length, "names a chunk outside its array");
    return cells[chunk];
  }
}
