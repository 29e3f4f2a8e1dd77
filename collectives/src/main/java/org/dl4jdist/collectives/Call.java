package org.dl4jdist.collectives;

import org.jspecify.annotations.Nullable;

/**
 * One rank's side of an operation: everything that a {@link Communicator} needs to run it. A call
 * is an immutable value and may be submitted any number of times.
 *
 * <p>A buffer that this rank does not use (the output of a gather away from the root, say) may be
 * empty, and is never touched.
 *
 * <p>A call is <em>in place</em> when input and output are the same memory, or, where one of them
 * is made of parts, when the other is this rank's part of it. Any other overlap is refused.
 */
public final class Call {
  private static final Buffer NOTHING = Buffer.allocate(0, ElementType.UINT8);
  private static final Options DEFAULTS = new Options(0, null, null, 0, false);

  private record Options(
      int tag,
      @Nullable Parts inputParts,
      @Nullable Parts outputParts,
      long stream,
      boolean patient) {}

  private final Operation operation;
  private final Buffer input;
  private final Buffer output;
  private final ReduceOp reduction;
  private final int peer;
  private final Options options;

  private Call(
      Operation operation,
      Buffer input,
      Buffer output,
      ReduceOp reduction,
      int peer,
      Options options) {
    this.operation = operation;
    this.input = input;
    this.output = output;
    this.reduction = reduction;
    this.peer = peer;
    this.options = options;
  }

  /** Every rank gets the reduction of all inputs. */
  public static Call allReduce(Buffer output, Buffer input, ReduceOp reduction) {
    return new Call(Operation.ALL_REDUCE, input, output, reduction, -1, DEFAULTS);
  }

  /** Every rank gets the root's input. */
  public static Call broadcast(Buffer output, Buffer input, int root) {
    return new Call(Operation.BROADCAST, input, output, ReduceOp.SUM, root, DEFAULTS);
  }

  /** The root gets the reduction of all inputs. */
  public static Call reduce(Buffer output, Buffer input, ReduceOp reduction, int root) {
    return new Call(Operation.REDUCE, input, output, reduction, root, DEFAULTS);
  }

  /** Every rank gets all inputs, one after another. */
  public static Call allGather(Buffer output, Buffer input) {
    return new Call(Operation.ALL_GATHER, input, output, ReduceOp.SUM, -1, DEFAULTS);
  }

  /** Every rank gets its part of the reduction of all inputs. */
  public static Call reduceScatter(Buffer output, Buffer input, ReduceOp reduction) {
    return new Call(Operation.REDUCE_SCATTER, input, output, reduction, -1, DEFAULTS);
  }

  /** The root gets all inputs, one after another. */
  public static Call gather(Buffer output, Buffer input, int root) {
    return new Call(Operation.GATHER, input, output, ReduceOp.SUM, root, DEFAULTS);
  }

  /** Every rank gets its part of the root's input. */
  public static Call scatter(Buffer output, Buffer input, int root) {
    return new Call(Operation.SCATTER, input, output, ReduceOp.SUM, root, DEFAULTS);
  }

  /** Part j of rank i's input becomes part i of rank j's output. */
  public static Call allToAll(Buffer output, Buffer input) {
    return new Call(Operation.ALL_TO_ALL, input, output, ReduceOp.SUM, -1, DEFAULTS);
  }

  /** No rank leaves before all have entered. */
  public static Call barrier() {
    return new Call(Operation.BARRIER, NOTHING, NOTHING, ReduceOp.SUM, -1, DEFAULTS);
  }

  /** Sends to the peer's receive with the same tag. Messages with one tag arrive in order. */
  public static Call send(Buffer input, int peer, int tag) {
    Options options = new Options(tag, null, null, 0, false);
    return new Call(Operation.SEND, input, input.slice(0, 0), ReduceOp.SUM, peer, options);
  }

  /** Receives the peer's next message with this tag, which must have the same type and count. */
  public static Call receive(Buffer output, int peer, int tag) {
    Options options = new Options(tag, null, null, 0, false);
    return new Call(Operation.RECEIVE, output.slice(0, 0), output, ReduceOp.SUM, peer, options);
  }

  /**
   * Returns the uneven form of a reduce-scatter, scatter or all-to-all. For the first two, all
   * ranks pass the same parts. An uneven all-to-all needs {@link #withOutputParts} as well.
   */
  public Call withInputParts(Parts parts) {
    return with(new Options(tag(), parts, outputParts(), stream(), isPatient()));
  }

  /**
   * Returns the uneven form of an all-gather, gather or all-to-all; see {@link #withInputParts}.
   */
  public Call withOutputParts(Parts parts) {
    return with(new Options(tag(), inputParts(), parts, stream(), isPatient()));
  }

  /** Returns this call ordered after the work that is now on a CUDA stream (a {@code CUstream}). */
  public Call onStream(long stream) {
    return with(new Options(tag(), inputParts(), outputParts(), stream, isPatient()));
  }

  /**
   * Returns this call with no timeout of its own: it waits as long as the other ranks' heartbeats
   * arrive. That suits waiting for a rank that saves or downloads.
   */
  public Call patiently() {
    return with(new Options(tag(), inputParts(), outputParts(), stream(), true));
  }

  private Call with(Options changed) {
    return new Call(operation, input, output, reduction, peer, changed);
  }

  /** Returns what this call does. */
  public Operation operation() {
    return operation;
  }

  /** Returns what is read. */
  public Buffer input() {
    return input;
  }

  /** Returns what is written. */
  public Buffer output() {
    return output;
  }

  /** Returns the type of both buffers. */
  public ElementType type() {
    return input.type();
  }

  /** Returns the device of both buffers. */
  public Device device() {
    return input.device();
  }

  /** Returns the reduction, which is SUM for an operation that does not reduce. */
  public ReduceOp reduction() {
    return reduction;
  }

  /** Returns the root, or the other rank of a send or receive; otherwise -1. */
  public int peer() {
    return peer;
  }

  /** Returns the tag of a send or receive; otherwise 0. */
  public int tag() {
    return options.tag;
  }

  /** Returns the input's uneven parts, or null if they are even or it has none. */
  public @Nullable Parts inputParts() {
    return options.inputParts;
  }

  /** Returns the output's uneven parts, or null if they are even or it has none. */
  public @Nullable Parts outputParts() {
    return options.outputParts;
  }

  /** Returns whether the call was given parts. */
  public boolean isUneven() {
    return options.inputParts != null || options.outputParts != null;
  }

  /** Returns the CUDA stream that the call follows; 0 is the default stream. */
  public long stream() {
    return options.stream;
  }

  /** Returns whether the call has no timeout of its own. */
  public boolean isPatient() {
    return options.patient;
  }

  /** Returns whether the given rank's input is read. */
  public boolean readsInput(int rank) {
    return switch (operation) {
      case BROADCAST, SCATTER -> rank == peer;
      case BARRIER, RECEIVE -> false;
      default -> true;
    };
  }

  /** Returns whether the given rank's output is written. */
  public boolean writesOutput(int rank) {
    return switch (operation) {
      case REDUCE, GATHER -> rank == peer;
      case BARRIER, SEND -> false;
      default -> true;
    };
  }

  /**
   * Returns the count that all ranks must agree on: the number of elements in the larger array, the
   * root's for a gather or scatter. It is 0 for an uneven all-to-all, where only pairs agree.
   */
  public long count(int ranks) {
    Parts in = inputParts();
    Parts out = outputParts();
    return switch (operation) {
      case ALL_REDUCE, REDUCE, SEND -> input.count();
      case BROADCAST, RECEIVE -> output.count();
      case ALL_GATHER, GATHER -> out == null ? input.count() * ranks : out.total();
      case REDUCE_SCATTER, SCATTER -> in == null ? output.count() * ranks : in.total();
      case ALL_TO_ALL -> isUneven() ? 0 : input.count();
      case BARRIER -> 0;
    };
  }

  /**
   * Checks everything that one rank can check alone. A communicator does so before it sends
   * anything, and stays usable afterwards.
   *
   * @throws IllegalArgumentException if the call makes no sense for this rank of so many
   */
  public void check(int rank, int ranks) {
    CallRules.check(this, rank, ranks);
  }

  @Override
  public String toString() {
    StringBuilder text = new StringBuilder(operation.label());
    if (operation != Operation.BARRIER) {
      text.append("(").append(input.count()).append(" in, ").append(output.count());
      text.append(" out, ").append(type());
      if (operation.reduces()) {
        text.append(", ").append(reduction);
      }
      if (operation.hasRoot()) {
        text.append(", root ").append(peer);
      }
      if (operation.isPointToPoint()) {
        text.append(", peer ").append(peer).append(", tag ").append(tag());
      }
      text.append(")");
    }
    return text.toString();
  }
}
