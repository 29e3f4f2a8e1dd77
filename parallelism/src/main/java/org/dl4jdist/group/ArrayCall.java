package org.dl4jdist.group;

import java.util.function.BiFunction;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Parts;
import org.dl4jdist.collectives.ReduceOp;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * A call whose arrays are not yet buffers.
 *
 * @param maker builds the call from the output's and the input's buffer
 */
record ArrayCall(
    @Nullable INDArray output, @Nullable INDArray input, BiFunction<Buffer, Buffer, Call> maker) {

  static ArrayCall allReduce(INDArray output, INDArray input, ReduceOp op) {
    return new ArrayCall(output, input, (out, in) -> Call.allReduce(out, in, op));
  }

  static ArrayCall broadcast(INDArray output, @Nullable INDArray input, int root) {
    return new ArrayCall(output, input, (out, in) -> Call.broadcast(out, in, root));
  }

  static ArrayCall reduce(@Nullable INDArray output, INDArray input, ReduceOp op, int root) {
    return new ArrayCall(output, input, (out, in) -> Call.reduce(out, in, op, root));
  }

  static ArrayCall allGather(INDArray output, INDArray input) {
    return new ArrayCall(output, input, Call::allGather);
  }

  static ArrayCall reduceScatter(INDArray output, INDArray input, ReduceOp op) {
    return new ArrayCall(output, input, (out, in) -> Call.reduceScatter(out, in, op));
  }

  static ArrayCall gather(@Nullable INDArray output, INDArray input, int root) {
    return new ArrayCall(output, input, (out, in) -> Call.gather(out, in, root));
  }

  static ArrayCall scatter(INDArray output, @Nullable INDArray input, int root) {
    return new ArrayCall(output, input, (out, in) -> Call.scatter(out, in, root));
  }

  static ArrayCall allToAll(INDArray output, INDArray input) {
    return new ArrayCall(output, input, Call::allToAll);
  }

  static ArrayCall send(INDArray input, int peer, int tag) {
    return new ArrayCall(null, input, (out, in) -> Call.send(in, peer, tag));
  }

  static ArrayCall receive(INDArray output, int peer, int tag) {
    return new ArrayCall(output, null, (out, in) -> Call.receive(out, peer, tag));
  }

  ArrayCall withInputCounts(long[] counts) {
    Parts parts = Parts.of(counts);
    return new ArrayCall(output, input, maker.andThen(call -> call.withInputParts(parts)));
  }

  ArrayCall withOutputCounts(long[] counts) {
    Parts parts = Parts.of(counts);
    return new ArrayCall(output, input, maker.andThen(call -> call.withOutputParts(parts)));
  }
}
