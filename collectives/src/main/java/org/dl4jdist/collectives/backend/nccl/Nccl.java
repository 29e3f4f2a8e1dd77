package org.dl4jdist.collectives.backend.nccl;

import com.sun.jna.Library;
import com.sun.jna.Structure;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.ReduceOp;

/** The part of nccl.h that is used. Addresses, sizes and handles are all 64 bits wide. */
interface Nccl extends Library {
  int UNIQUE_ID_BYTES = 128;
  int SUCCESS = 0;
  int IN_PROGRESS = 7;

  /** The first version with averages and BFLOAT16: 2.10.0. */
  int MIN_VERSION = 21000;

  /** {@code ncclUniqueId}, which is passed by value. */
  @Structure.FieldOrder("internal")
  final class UniqueId extends Structure implements Structure.ByValue {
    public byte[] internal = new byte[UNIQUE_ID_BYTES];
  }

  int ncclGetVersion(int[] version);

  String ncclGetErrorString(int result);

  int ncclGetUniqueId(byte[] id);

  int ncclCommInitRank(long[] comm, int ranks, UniqueId id, int rank);

  int ncclCommGetAsyncError(long comm, int[] result);

  int ncclCommAbort(long comm);

  int ncclCommDestroy(long comm);

  int ncclGroupStart();

  int ncclGroupEnd();

  int ncclAllReduce(long in, long out, long count, int type, int op, long comm, long stream);

  int ncclReduce(long in, long out, long count, int type, int op, int root, long comm, long stream);

  int ncclBroadcast(long in, long out, long count, int type, int root, long comm, long stream);

  int ncclAllGather(long in, long out, long inCount, int type, long comm, long stream);

  int ncclReduceScatter(long in, long out, long outCount, int type, int op, long comm, long stream);

  int ncclSend(long in, long count, int type, int peer, long comm, long stream);

  int ncclRecv(long out, long count, int type, int peer, long comm, long stream);

  /** Throws unless a function succeeded. */
  static void check(Nccl nccl, int result, String action) {
    if (result != SUCCESS) {
      throw new DistributedException(
          "NCCL failed in %s: %s. NCCL_DEBUG=WARN makes it say more."
              .formatted(action, nccl.ncclGetErrorString(result)));
    }
  }

  /** Returns the {@code ncclDataType_t}, or -1 if there is none. */
  static int dataType(ElementType type) {
    return switch (type) {
      case INT8 -> 0;
      case UINT8, BOOL -> 1;
      case INT32 -> 2;
      case UINT32 -> 3;
      case INT64 -> 4;
      case UINT64 -> 5;
      case FLOAT16 -> 6;
      case FLOAT32 -> 7;
      case FLOAT64 -> 8;
      case BFLOAT16 -> 9;
      case INT16, UINT16 -> -1;
    };
  }

  /** Returns the {@code ncclRedOp_t}, or -1 if there is none. */
  static int redOp(ReduceOp reduction, ElementType type) {
    boolean bool = type == ElementType.BOOL;
    return switch (reduction) {
      case SUM -> bool ? 2 : 0;
      case PRODUCT -> 1;
      case MAX -> 2;
      case MIN -> 3;
      case AVG -> 4;
      case BOR -> bool ? 2 : -1;
      case BAND -> bool ? 3 : -1;
      case BXOR -> -1;
    };
  }
}
