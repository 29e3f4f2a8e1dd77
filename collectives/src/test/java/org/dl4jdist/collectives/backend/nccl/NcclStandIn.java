package org.dl4jdist.collectives.backend.nccl;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntSupplier;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.Device;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.collectives.Work;
import org.dl4jdist.collectives.backend.foreign.Transfer;

/** NCCL's documented behaviour, acted out by the engine on host memory. It is also the stream. */
final class NcclStandIn implements Nccl, Lane {
  private static final ElementType[] TYPES = {
    ElementType.INT8, ElementType.UINT8, ElementType.INT32, ElementType.UINT32, ElementType.INT64,
    ElementType.UINT64, ElementType.FLOAT16, ElementType.FLOAT32, ElementType.FLOAT64,
        ElementType.BFLOAT16
  };
  private static final ReduceOp[] OPS = {
    ReduceOp.SUM, ReduceOp.PRODUCT, ReduceOp.MAX, ReduceOp.MIN, ReduceOp.AVG
  };

  final List<Long> followed = new ArrayList<>();
  volatile int asyncError;
  volatile String ending = "open";
  private final Communicator engine;
  private final List<Call> group = new ArrayList<>();
  private final List<Work> queued = new ArrayList<>();

  NcclStandIn(Communicator engine) {
    this.engine = engine;
  }

  private static Buffer at(long address, long count, int type) {
    return Buffer.at(address, count, TYPES[type], Device.HOST, null);
  }

  private int add(Call call) {
    group.add(call);
    return SUCCESS;
  }

  @Override
  public int ncclGetVersion(int[] version) {
    version[0] = MIN_VERSION;
    return SUCCESS;
  }

  @Override
  public String ncclGetErrorString(int result) {
    return "error " + result;
  }

  @Override
  public int ncclGetUniqueId(byte[] id) {
    Arrays.fill(id, (byte) 7);
    return SUCCESS;
  }

  @Override
  public int ncclCommInitRank(long[] comm, int ranks, UniqueId id, int rank) {
    comm[0] = 1;
    return id.internal[UNIQUE_ID_BYTES - 1] == 7 && rank == engine.rank() && ranks == engine.size()
        ? SUCCESS
        : 4;
  }

  @Override
  public int ncclCommGetAsyncError(long comm, int[] result) {
    result[0] = asyncError;
    return SUCCESS;
  }

  @Override
  public int ncclCommAbort(long comm) {
    ending = "aborted";
    return SUCCESS;
  }

  @Override
  public int ncclCommDestroy(long comm) {
    ending = "destroyed";
    return SUCCESS;
  }

  @Override
  public int ncclGroupStart() {
    assertThat(group).isEmpty();
    return SUCCESS;
  }

  @Override
  public int ncclGroupEnd() {
    queued.add(engine.submitAll(List.copyOf(group)));
    group.clear();
    return SUCCESS;
  }

  @Override
  public int ncclAllReduce(
      long in, long out, long count, int type, int op, long comm, long stream) {
    return add(Call.allReduce(at(out, count, type), at(in, count, type), OPS[op]));
  }

  @Override
  public int ncclReduce(
      long in, long out, long count, int type, int op, int root, long comm, long stream) {
    return add(Call.reduce(at(out, count, type), at(in, count, type), OPS[op], root));
  }

  @Override
  public int ncclBroadcast(
      long in, long out, long count, int type, int root, long comm, long stream) {
    return add(Call.broadcast(at(out, count, type), at(in, count, type), root));
  }

  @Override
  public int ncclAllGather(long in, long out, long inCount, int type, long comm, long stream) {
    return add(Call.allGather(at(out, inCount * engine.size(), type), at(in, inCount, type)));
  }

  @Override
  public int ncclReduceScatter(
      long in, long out, long outCount, int type, int op, long comm, long stream) {
    return add(
        Call.reduceScatter(
            at(out, outCount, type), at(in, outCount * engine.size(), type), OPS[op]));
  }

  @Override
  public int ncclSend(long in, long count, int type, int peer, long comm, long stream) {
    return add(Call.send(at(in, count, type), peer, 0));
  }

  @Override
  public int ncclRecv(long out, long count, int type, int peer, long comm, long stream) {
    return add(Call.receive(at(out, count, type), peer, 0));
  }

  @Override
  public Device device() {
    return Device.cuda(0);
  }

  @Override
  public long stream() {
    return 1;
  }

  @Override
  public int onDevice(IntSupplier function) {
    return function.getAsInt();
  }

  @Override
  public void follow(long stream) {
    followed.add(stream);
  }

  /** As on a GPU, work whose peers never come stays on the stream. */
  @Override
  public Transfer mark() {
    var futures = queued.stream().map(Work::toFuture).toList();
    queued.clear();
    return () ->
        futures.stream().allMatch(work -> work.isDone() && !work.isCompletedExceptionally());
  }

  @Override
  public void close() {}
}
