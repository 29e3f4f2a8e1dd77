package org.dl4jdist.collectives.backend.mpi;

import com.sun.jna.Callback;
import com.sun.jna.Pointer;
import java.util.HashMap;
import java.util.Map;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.collectives.executor.host.Arithmetic;

/** MPI's datatype and operation for each of ours. Where MPI has none, it calls our arithmetic. */
final class Reductions {
  /** {@code MPI_User_function}. */
  public interface UserFunction extends Callback {
    /** Combines {@code count[0]} elements of {@code in} into {@code inOut}. */
    void invoke(Pointer in, Pointer inOut, Pointer count, Pointer datatype);
  }

  private record Key(ElementType type, ReduceOp reduction) {}

  /** MPI holds only the function's address, so it must stay reachable from here. */
  private record Own(UserFunction function, Object operation) {}

  private final Mpi mpi;
  private final Map<Key, Own> own = new HashMap<>();

  Reductions(Mpi mpi) {
    this.mpi = mpi;
  }

  Object datatype(ElementType type) {
    return mpi.get(
        switch (type) {
          case INT8 -> Constant.INT8;
          case UINT8, BOOL -> Constant.UINT8;
          case INT16 -> Constant.INT16;
          case UINT16, FLOAT16, BFLOAT16 -> Constant.UINT16;
          case INT32 -> Constant.INT32;
          case UINT32 -> Constant.UINT32;
          case INT64 -> Constant.INT64;
          case UINT64 -> Constant.UINT64;
          case FLOAT32 -> Constant.FLOAT;
          case FLOAT64 -> Constant.DOUBLE;
        });
  }

  /** Returns the operation for a reduction; that for an average only adds. */
  synchronized Object operation(ElementType type, ReduceOp reduction) {
    ReduceOp combining = reduction == ReduceOp.AVG ? ReduceOp.SUM : reduction;
    if (differsInMpi(type, combining)) {
      return own.computeIfAbsent(new Key(type, combining), this::create).operation;
    }
    return mpi.get(
        switch (combining) {
          case SUM, AVG -> type == ElementType.BOOL ? Constant.BOR : Constant.SUM;
          case PRODUCT -> Constant.PROD;
          case MIN -> Constant.MIN;
          case MAX -> Constant.MAX;
          case BAND -> Constant.BAND;
          case BOR -> Constant.BOR;
          case BXOR -> Constant.BXOR;
        });
  }

  /**
   * MPI has no 16-bit floats, and leaves open what a minimum or maximum does with NaN. Some builds
   * saturate sums of narrow integers, and some compare unsigned ones as signed.
   */
  private static boolean differsInMpi(ElementType type, ReduceOp reduction) {
    if (type == ElementType.FLOAT16 || type == ElementType.BFLOAT16) {
      return true;
    }
    return switch (reduction) {
      case MIN, MAX -> type.isFloating() || type.isUnsigned();
      case SUM -> type.bytes() < Integer.BYTES && type != ElementType.BOOL;
      default -> false;
    };
  }

  private Own create(Key key) {
    UserFunction function =
        (in, inOut, count, datatype) ->
            Arithmetic.accumulate(
                key.type,
                key.reduction,
                Pointer.nativeValue(inOut),
                Pointer.nativeValue(in),
                count.getInt(0));
    int commutative = 1;
    return new Own(function, mpi.callForHandle("MPI_Op_create", function, commutative));
  }
}
