package org.dl4jdist.collectives;

import org.jspecify.annotations.Nullable;

/** What makes one rank's call well formed. A good call passes without allocating. */
final class CallRules {
  private CallRules() {}

  static void check(Call call, int rank, int ranks) {
    String problem = checkArguments(call, ranks);
    if (problem == null) {
      problem = checkParts(call, rank, ranks);
    }
    if (problem == null) {
      problem = checkCounts(call, rank, ranks);
    }
    if (problem == null) {
      problem = checkOverlap(call, rank, ranks);
    }
    if (problem != null) {
      throw new IllegalArgumentException(
          "Rank " + rank + " of " + ranks + " cannot run " + call + ": " + problem);
    }
  }

  private static @Nullable String checkArguments(Call call, int ranks) {
    Operation operation = call.operation();
    if (call.output().type() != call.type()) {
      return "the input is " + call.type() + " but the output is " + call.output().type();
    }
    if (!call.output().device().equals(call.device())) {
      return "the input is on " + call.device() + " but the output is on " + call.output().device();
    }
    if (!call.reduction().supports(call.type())) {
      return call.reduction() + " is not defined for " + call.type();
    }
    if ((operation.hasRoot() || operation.isPointToPoint())
        && (call.peer() < 0 || call.peer() >= ranks)) {
      return "the " + (operation.hasRoot() ? "root" : "peer") + " must be from 0 to " + (ranks - 1);
    }
    if (((call.input().address() | call.output().address()) & (call.type().bytes() - 1)) != 0) {
      return "addresses must be multiples of " + call.type().bytes() + ", the size of an element";
    }
    return call.tag() < 0 ? "a tag cannot be negative" : null;
  }

  private static @Nullable String checkParts(Call call, int rank, int ranks) {
    if (!call.isUneven()) {
      return null;
    }
    Operation operation = call.operation();
    Parts in = call.inputParts();
    Parts out = call.outputParts();
    if ((in != null) != operation.partsInput()) {
      return in == null ? "the input needs parts too" : "its input is not made of parts";
    }
    if ((out != null) != operation.partsOutput()) {
      return out == null ? "the output needs parts too" : "its output is not made of parts";
    }
    if ((in != null && in.size() != ranks) || (out != null && out.size() != ranks)) {
      return "there must be one part for each rank";
    }
    if (in != null && out != null && in.count(rank) != out.count(rank)) {
      return "it sends itself " + in.count(rank) + " elements but expects " + out.count(rank);
    }
    return null;
  }

  private static @Nullable String checkCounts(Call call, int rank, int ranks) {
    Operation operation = call.operation();
    long whole = call.count(ranks);
    if (operation == Operation.ALL_TO_ALL && whole % ranks != 0) {
      return "the input does not divide into " + ranks + " equal parts";
    }
    long in = expected(call.inputParts(), call.outputParts(), rank, whole);
    long out = expected(call.outputParts(), call.inputParts(), rank, whole);
    if (!call.isUneven() && operation.partsInput() != operation.partsOutput()) {
      in = operation.partsInput() ? whole : whole / ranks;
      out = operation.partsOutput() ? whole : whole / ranks;
    }
    if (call.readsInput(rank) && call.input().count() != in) {
      return "the input must have " + in + " elements";
    }
    if (call.writesOutput(rank) && call.output().count() != out) {
      return "the output must have " + out + " elements";
    }
    return null;
  }

  private static long expected(@Nullable Parts own, @Nullable Parts other, int rank, long whole) {
    if (own != null) {
      return own.total();
    }
    return other == null ? whole : other.count(rank);
  }

  private static @Nullable String checkOverlap(Call call, int rank, int ranks) {
    Buffer input = call.input();
    Buffer output = call.output();
    if (!call.readsInput(rank) || !call.writesOutput(rank) || !input.overlaps(output)) {
      return null;
    }
    Operation operation = call.operation();
    if (operation.partsInput() == operation.partsOutput()) {
      return input.address() == output.address()
          ? null
          : "input and output overlap without being the same memory";
    }
    Buffer whole = operation.partsInput() ? input : output;
    Buffer part = operation.partsInput() ? output : input;
    Parts parts = operation.partsInput() ? call.inputParts() : call.outputParts();
    long offset = parts == null ? whole.count() / ranks * rank : parts.offset(rank);
    return part.address() == whole.address() + offset * call.type().bytes()
        ? null
        : "input and output overlap, but the smaller is not this rank's part of the larger";
  }
}
