package org.dl4jdist.group;

import java.util.List;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.collectives.Work;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * The operations of a {@link ProcessGroup} on arrays.
 *
 * <p>Arrays are taken in row-major logical order, whatever their shapes and strides; one that lies
 * in memory in that order is not copied. Where one array is larger than the other, it is the ranks'
 * parts one after another. {@code out} may be {@code in} itself, or the smaller of them may be a
 * view of this rank's part of the larger. An array that only the root uses may be null on the
 * others. All ranks pass the same {@code counts}, except to an all-to-all.
 *
 * <p>Every operation has an {@code Async} twin. Leave its arrays alone, and keep their workspace
 * open, until its {@link Work} has been awaited or says that it is done.
 *
 * <p>A call that is wrong in itself throws {@link IllegalArgumentException} before anything is
 * sent. Calls that disagree between ranks, a failed rank and a timeout throw {@link
 * org.dl4jdist.collectives.DistributedException} on every rank.
 */
public abstract sealed class ArrayCollectives permits ProcessGroup {
  private final ArrayMemory memory;

  ArrayCollectives(ArrayMemory memory) {
    this.memory = memory;
  }

  /** Returns the same group over raw buffers. */
  public abstract Communicator communicator();

  /** Returns the bridge to ND4J's backend. This is internal, and may change in any release. */
  public final ArrayMemory memory() {
    return memory;
  }

  /** Waits until every rank has called this. */
  public final void barrier() {
    communicator().run(Call.barrier());
  }

  /** Starts {@link #barrier()}. */
  public final Work barrierAsync() {
    return communicator().submit(Call.barrier());
  }

  /** Replaces {@code x} on every rank by the sum over all ranks. */
  public final void allReduce(INDArray x) {
    run(ArrayCall.allReduce(x, x, ReduceOp.SUM));
  }

  /** Starts {@link #allReduce(INDArray)}. */
  public final Work allReduceAsync(INDArray x) {
    return start(ArrayCall.allReduce(x, x, ReduceOp.SUM));
  }

  /** Replaces {@code x} on every rank by the reduction over all ranks. */
  public final void allReduce(INDArray x, ReduceOp op) {
    run(ArrayCall.allReduce(x, x, op));
  }

  /** Starts {@link #allReduce(INDArray, ReduceOp)}. */
  public final Work allReduceAsync(INDArray x, ReduceOp op) {
    return start(ArrayCall.allReduce(x, x, op));
  }

  /** Puts the reduction of all ranks' {@code in} into every rank's {@code out}. */
  public final void allReduce(INDArray out, INDArray in, ReduceOp op) {
    run(ArrayCall.allReduce(out, in, op));
  }

  /** Starts {@link #allReduce(INDArray, INDArray, ReduceOp)}. */
  public final Work allReduceAsync(INDArray out, INDArray in, ReduceOp op) {
    return start(ArrayCall.allReduce(out, in, op));
  }

  /** Replaces {@code x} on every rank by the root's. */
  public final void broadcast(INDArray x, int root) {
    run(ArrayCall.broadcast(x, x, root));
  }

  /** Starts {@link #broadcast(INDArray, int)}. */
  public final Work broadcastAsync(INDArray x, int root) {
    return start(ArrayCall.broadcast(x, x, root));
  }

  /** Puts the root's {@code in} into every rank's {@code out}. */
  public final void broadcast(INDArray out, @Nullable INDArray in, int root) {
    run(ArrayCall.broadcast(out, in, root));
  }

  /** Starts {@link #broadcast(INDArray, INDArray, int)}. */
  public final Work broadcastAsync(INDArray out, @Nullable INDArray in, int root) {
    return start(ArrayCall.broadcast(out, in, root));
  }

  /** Replaces {@code x} on the root by the reduction over all ranks. */
  public final void reduce(INDArray x, ReduceOp op, int root) {
    run(ArrayCall.reduce(x, x, op, root));
  }

  /** Starts {@link #reduce(INDArray, ReduceOp, int)}. */
  public final Work reduceAsync(INDArray x, ReduceOp op, int root) {
    return start(ArrayCall.reduce(x, x, op, root));
  }

  /** Puts the reduction of all ranks' {@code in} into the root's {@code out}. */
  public final void reduce(@Nullable INDArray out, INDArray in, ReduceOp op, int root) {
    run(ArrayCall.reduce(out, in, op, root));
  }

  /** Starts {@link #reduce(INDArray, INDArray, ReduceOp, int)}. */
  public final Work reduceAsync(@Nullable INDArray out, INDArray in, ReduceOp op, int root) {
    return start(ArrayCall.reduce(out, in, op, root));
  }

  /** Puts all ranks' {@code in}, one after another, into every rank's {@code out}. */
  public final void allGather(INDArray out, INDArray in) {
    run(ArrayCall.allGather(out, in));
  }

  /** Starts {@link #allGather(INDArray, INDArray)}. */
  public final Work allGatherAsync(INDArray out, INDArray in) {
    return start(ArrayCall.allGather(out, in));
  }

  /** An all-gather in which rank r gives {@code counts[r]} elements. */
  public final void allGather(INDArray out, INDArray in, long[] counts) {
    run(ArrayCall.allGather(out, in).withOutputCounts(counts));
  }

  /** Starts {@link #allGather(INDArray, INDArray, long[])}. */
  public final Work allGatherAsync(INDArray out, INDArray in, long[] counts) {
    return start(ArrayCall.allGather(out, in).withOutputCounts(counts));
  }

  /** Reduces all ranks' {@code in} and puts part r of the result into rank r's {@code out}. */
  public final void reduceScatter(INDArray out, INDArray in, ReduceOp op) {
    run(ArrayCall.reduceScatter(out, in, op));
  }

  /** Starts {@link #reduceScatter(INDArray, INDArray, ReduceOp)}. */
  public final Work reduceScatterAsync(INDArray out, INDArray in, ReduceOp op) {
    return start(ArrayCall.reduceScatter(out, in, op));
  }

  /** A reduce-scatter in which rank r gets {@code counts[r]} elements. */
  public final void reduceScatter(INDArray out, INDArray in, ReduceOp op, long[] counts) {
    run(ArrayCall.reduceScatter(out, in, op).withInputCounts(counts));
  }

  /** Starts {@link #reduceScatter(INDArray, INDArray, ReduceOp, long[])}. */
  public final Work reduceScatterAsync(INDArray out, INDArray in, ReduceOp op, long[] counts) {
    return start(ArrayCall.reduceScatter(out, in, op).withInputCounts(counts));
  }

  /** Puts all ranks' {@code in}, one after another, into the root's {@code out}. */
  public final void gather(@Nullable INDArray out, INDArray in, int root) {
    run(ArrayCall.gather(out, in, root));
  }

  /** Starts {@link #gather(INDArray, INDArray, int)}. */
  public final Work gatherAsync(@Nullable INDArray out, INDArray in, int root) {
    return start(ArrayCall.gather(out, in, root));
  }

  /** A gather in which rank r gives {@code counts[r]} elements. */
  public final void gather(@Nullable INDArray out, INDArray in, int root, long[] counts) {
    run(ArrayCall.gather(out, in, root).withOutputCounts(counts));
  }

  /** Starts {@link #gather(INDArray, INDArray, int, long[])}. */
  public final Work gatherAsync(@Nullable INDArray out, INDArray in, int root, long[] counts) {
    return start(ArrayCall.gather(out, in, root).withOutputCounts(counts));
  }

  /** Puts part r of the root's {@code in} into rank r's {@code out}. */
  public final void scatter(INDArray out, @Nullable INDArray in, int root) {
    run(ArrayCall.scatter(out, in, root));
  }

  /** Starts {@link #scatter(INDArray, INDArray, int)}. */
  public final Work scatterAsync(INDArray out, @Nullable INDArray in, int root) {
    return start(ArrayCall.scatter(out, in, root));
  }

  /** A scatter in which rank r gets {@code counts[r]} elements. */
  public final void scatter(INDArray out, @Nullable INDArray in, int root, long[] counts) {
    run(ArrayCall.scatter(out, in, root).withInputCounts(counts));
  }

  /** Starts {@link #scatter(INDArray, INDArray, int, long[])}. */
  public final Work scatterAsync(INDArray out, @Nullable INDArray in, int root, long[] counts) {
    return start(ArrayCall.scatter(out, in, root).withInputCounts(counts));
  }

  /** Puts part j of rank i's {@code in} into part i of rank j's {@code out}. */
  public final void allToAll(INDArray out, INDArray in) {
    run(ArrayCall.allToAll(out, in));
  }

  /** Starts {@link #allToAll(INDArray, INDArray)}. */
  public final Work allToAllAsync(INDArray out, INDArray in) {
    return start(ArrayCall.allToAll(out, in));
  }

  /**
   * An all-to-all that gets {@code outCounts[r]} elements from rank r and sends it {@code
   * inCounts[r]}.
   */
  public final void allToAll(INDArray out, INDArray in, long[] outCounts, long[] inCounts) {
    run(ArrayCall.allToAll(out, in).withOutputCounts(outCounts).withInputCounts(inCounts));
  }

  /** Starts {@link #allToAll(INDArray, INDArray, long[], long[])}. */
  public final Work allToAllAsync(INDArray out, INDArray in, long[] outCounts, long[] inCounts) {
    return start(ArrayCall.allToAll(out, in).withOutputCounts(outCounts).withInputCounts(inCounts));
  }

  /** Sends {@code x} with tag 0. A large send waits for its receive; see {@link #grouped()}. */
  public final void send(INDArray x, int peer) {
    run(ArrayCall.send(x, peer, 0));
  }

  /** Starts {@link #send(INDArray, int)}. */
  public final Work sendAsync(INDArray x, int peer) {
    return start(ArrayCall.send(x, peer, 0));
  }

  /** Sends {@code x} to the peer's receive with the same tag, which is not negative. */
  public final void send(INDArray x, int peer, int tag) {
    run(ArrayCall.send(x, peer, tag));
  }

  /** Starts {@link #send(INDArray, int, int)}. */
  public final Work sendAsync(INDArray x, int peer, int tag) {
    return start(ArrayCall.send(x, peer, tag));
  }

  /**
   * Receives the peer's next message with tag 0, which must have the type and length of {@code x}.
   */
  public final void recv(INDArray x, int peer) {
    run(ArrayCall.receive(x, peer, 0));
  }

  /** Starts {@link #recv(INDArray, int)}. */
  public final Work recvAsync(INDArray x, int peer) {
    return start(ArrayCall.receive(x, peer, 0));
  }

  /** Receives the peer's next message with this tag, whatever it has sent with others. */
  public final void recv(INDArray x, int peer, int tag) {
    run(ArrayCall.receive(x, peer, tag));
  }

  /** Starts {@link #recv(INDArray, int, int)}. */
  public final Work recvAsync(INDArray x, int peer, int tag) {
    return start(ArrayCall.receive(x, peer, tag));
  }

  /** Begins a list of calls that start together, such as a ring of sends and receives. */
  public final CallGroup grouped() {
    return new CallGroup(this);
  }

  private void run(ArrayCall request) {
    Communicator communicator = communicator();
    BoundCall bound = new BoundCall(request, memory, communicator.rank());
    communicator.run(bound.call());
    bound.finish();
  }

  private Work start(ArrayCall request) {
    Communicator communicator = communicator();
    BoundCall bound = new BoundCall(request, memory, communicator.rank());
    return new ArrayWork(communicator.submit(bound.call()), List.of(bound));
  }

  final Work start(List<ArrayCall> requests) {
    Communicator communicator = communicator();
    List<BoundCall> bound =
        requests.stream().map(call -> new BoundCall(call, memory, communicator.rank())).toList();
    return new ArrayWork(
        communicator.submitAll(bound.stream().map(BoundCall::call).toList()), bound);
  }
}
