package org.dl4jdist.group;

import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.group.ArrayMemory.Loan;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * An {@link ArrayCall} with memory behind it. A row-major array is used where it lies; any other is
 * staged in a row-major copy.
 */
final class BoundCall {
  private final Call call;
  private final @Nullable Operand result;

  /** The user's array, the row-major array that stands for it (often itself), and its memory. */
  private record Operand(INDArray array, INDArray rowMajor, Loan loan) {
    @SuppressWarnings("ReferenceEquality") // INDArray.equals compares values.
    boolean isStaged() {
      return rowMajor != array;
    }
  }

  @SuppressWarnings("ReferenceEquality") // INDArray.equals compares values.
  BoundCall(ArrayCall request, ArrayMemory memory, int rank) {
    INDArray present = request.input() == null ? request.output() : request.input();
    if (present == null) {
      throw new IllegalArgumentException("Rank " + rank + " passed null for an array");
    }
    ElementType type = ArrayLayout.elementType(present.dataType());
    Operand input = bind(request.input(), memory, true);
    Operand output =
        request.output() == request.input() ? input : bind(request.output(), memory, false);
    Call made =
        request
            .maker()
            .apply(
                buffer(output, request.output(), type, memory),
                buffer(input, request.input(), type, memory));
    this.call = memory.device().isHost() ? made : made.onStream(memory.stream());
    this.result = call.writesOutput(rank) ? output : null;
  }

  private static @Nullable Operand bind(
      @Nullable INDArray array, ArrayMemory memory, boolean isRead) {
    if (array == null) {
      return null;
    }
    if (array.wasClosed()) {
      throw new IllegalArgumentException("A collective was given an array that has been closed");
    }
    if (array.length() == 0) {
      return null;
    }
    INDArray rowMajor = array;
    if (!ArrayLayout.isRowMajor(array)) {
      // Detached, since the call may outlive the caller's workspace.
      rowMajor = Nd4j.createUninitializedDetached(array.dataType(), 'c', array.shape());
      if (isRead) {
        rowMajor.assign(array);
      }
    }
    return new Operand(array, rowMajor, memory.lend(rowMajor));
  }

  private static Buffer buffer(
      @Nullable Operand operand, @Nullable INDArray array, ElementType other, ArrayMemory memory) {
    if (operand != null) {
      return operand.loan.buffer();
    }
    ElementType type = array == null ? other : ArrayLayout.elementType(array.dataType());
    return Buffer.at(0, 0, type, memory.device(), null);
  }

  Call call() {
    return call;
  }

  /** Returns whether {@link #finish} copies, so that the host must have waited for the call. */
  boolean copiesBack() {
    return result != null && result.isStaged();
  }

  /** Hands the result to the user's array. */
  void finish() {
    if (result != null) {
      result.loan.written();
      if (result.isStaged()) {
        result.array.assign(result.rowMajor);
      }
    }
  }
}
