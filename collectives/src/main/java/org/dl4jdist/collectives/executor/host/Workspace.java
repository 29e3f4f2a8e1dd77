package org.dl4jdist.collectives.executor.host;

import java.util.ArrayList;
import java.util.List;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.Parts;
import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.collectives.algorithm.Schedule;
import org.dl4jdist.collectives.executor.Group;
import org.dl4jdist.collectives.transport.Sender;
import org.jspecify.annotations.Nullable;

/** What the steps of a {@link Program} share: the call that is running, and memory out on loan. */
final class Workspace {
  final Group group;
  final Chunks input;
  final Chunks output;
  final int sliceBytes;
  ElementType type = ElementType.UINT8;
  ReduceOp reduction = ReduceOp.SUM;
  long signature;

  private final Reducer reducer;
  private final List<Sender> borrowers = new ArrayList<>();

  Workspace(Group group, Schedule schedule, int slotBytes, Reducer reducer) {
    this.group = group;
    this.reducer = reducer;
    input = new Chunks(schedule);
    output = new Chunks(schedule);
    int most = slotBytes / schedule.chunksPerSlot();
    sliceBytes = most & -(most < 64 ? Long.BYTES : 64);
    if (sliceBytes == 0) {
      throw new IllegalArgumentException(
          "Slots of %d bytes cannot hold %d chunks; raise NCCL_BUFFSIZE"
              .formatted(slotBytes, schedule.chunksPerSlot()));
    }
  }

  void begin(Call call, long inputAddress, long callSignature) {
    type = call.type();
    reduction = call.reduction();
    signature = callSignature;
    Parts in = call.inputParts();
    Parts out = call.outputParts();
    long count = evenPartCount(call, in == null ? out : in);
    input.describe(inputAddress, type.bytes(), in, count);
    output.describe(call.output().address(), type.bytes(), out, count);
  }

  /** Returns the elements in one part of an array that was given no parts. */
  private long evenPartCount(Call call, @Nullable Parts otherArray) {
    if (otherArray != null) {
      return otherArray.count(group.rank());
    }
    Operation operation = call.operation();
    long whole = call.count(group.size());
    return operation.partsInput() || operation.partsOutput() ? whole / group.size() : whole;
  }

  void reduce(long[] from, long[] to, int bytes, boolean divides) {
    reducer.reduce(type, reduction, from, to, bytes, divides ? group.size() : 1);
  }

  void lentTo(Sender sender) {
    if (!borrowers.contains(sender)) {
      borrowers.add(sender);
    }
  }

  boolean hasLent() {
    return !borrowers.isEmpty();
  }

  /** Returns whether a transport has yet to read some of the given memory. */
  boolean isOnLoan(long address, int bytes) {
    for (int i = 0; i < borrowers.size(); i++) {
      if (borrowers.get(i).borrows(address, bytes)) {
        return true;
      }
    }
    return false;
  }

  /** Returns whether all lent memory is back. */
  boolean reclaim() {
    for (int last = borrowers.size() - 1; last >= 0; last--) {
      if (borrowers.get(last).borrows()) {
        return false;
      }
      borrowers.remove(last);
    }
    return true;
  }
}
