package org.dl4jdist.group;

import java.util.ArrayList;
import java.util.List;
import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.collectives.Work;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Calls that start together, so that their order cannot deadlock: NCCL's {@code ncclGroupStart} and
 * {@code ncclGroupEnd}. Nothing is read or sent before {@link #start()}.
 *
 * <pre>{@code
 * group.grouped().send(mine, next).recv(theirs, previous).run();
 * }</pre>
 */
public final class CallGroup {
  private final ArrayCollectives group;
  private final List<ArrayCall> calls = new ArrayList<>();

  CallGroup(ArrayCollectives group) {
    this.group = group;
  }

  /** Adds a send with tag 0. */
  public CallGroup send(INDArray x, int peer) {
    return send(x, peer, 0);
  }

  /** Adds a send. */
  public CallGroup send(INDArray x, int peer, int tag) {
    return add(ArrayCall.send(x, peer, tag));
  }

  /** Adds a receive with tag 0. */
  public CallGroup recv(INDArray x, int peer) {
    return recv(x, peer, 0);
  }

  /** Adds a receive. */
  public CallGroup recv(INDArray x, int peer, int tag) {
    return add(ArrayCall.receive(x, peer, tag));
  }

  /** Adds an all-reduce in place. */
  public CallGroup allReduce(INDArray x, ReduceOp op) {
    return add(ArrayCall.allReduce(x, x, op));
  }

  /** Adds a broadcast in place. */
  public CallGroup broadcast(INDArray x, int root) {
    return add(ArrayCall.broadcast(x, x, root));
  }

  /** Adds an all-gather. */
  public CallGroup allGather(INDArray out, INDArray in) {
    return add(ArrayCall.allGather(out, in));
  }

  /** Adds a reduce-scatter. */
  public CallGroup reduceScatter(INDArray out, INDArray in, ReduceOp op) {
    return add(ArrayCall.reduceScatter(out, in, op));
  }

  private CallGroup add(ArrayCall call) {
    calls.add(call);
    return this;
  }

  /** Starts all the calls. If one of them is wrong, none starts. */
  public Work start() {
    return group.start(calls);
  }

  /** Runs all the calls to their end. */
  public void run() {
    start().await();
  }
}
