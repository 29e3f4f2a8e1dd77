package org.dl4jdist.group;

import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Device;
import org.dl4jdist.collectives.ElementType;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.executioner.OpExecutioner;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Internal: how an ND4J array lies in memory. It is public for the library's other packages, and
 * may change in any release.
 */
public final class ArrayLayout {
  private ArrayLayout() {}

  /** Returns the engine's name for an ND4J type, or throws if it is not numeric or BOOL. */
  public static ElementType elementType(DataType type) {
    return switch (type) {
      case DOUBLE -> ElementType.FLOAT64;
      case FLOAT -> ElementType.FLOAT32;
      case HALF -> ElementType.FLOAT16;
      case BFLOAT16 -> ElementType.BFLOAT16;
      case LONG -> ElementType.INT64;
      case INT -> ElementType.INT32;
      case SHORT -> ElementType.INT16;
      case BYTE -> ElementType.INT8;
      case UINT64 -> ElementType.UINT64;
      case UINT32 -> ElementType.UINT32;
      case UINT16 -> ElementType.UINT16;
      case UBYTE -> ElementType.UINT8;
      case BOOL -> ElementType.BOOL;
      case UTF8, COMPRESSED, UNKNOWN ->
          throw new IllegalArgumentException(
              "Collectives take numeric and BOOL arrays, not "
                  + type
                  + ". Send text with broadcastString or allGatherStrings.");
    };
  }

  /** Returns whether the array's elements are consecutive in memory in row-major order. */
  public static boolean isRowMajor(INDArray array) {
    long[] shape = array.shape();
    long[] strides = array.stride();
    long expected = 1;
    for (int axis = shape.length - 1; axis >= 0; axis--) {
      if (shape[axis] != 1 && strides[axis] != expected) {
        return false;
      }
      expected *= shape[axis];
    }
    return true;
  }

  /** Returns the host memory of an array whose elements are consecutive, in whatever order. */
  public static Buffer hostBuffer(INDArray array) {
    ElementType type = elementType(array.dataType());
    return Buffer.at(hostAddress(array), array.length(), type, Device.HOST, array);
  }

  /** Returns where the array's first element lies on the host, or 0 if it has none. */
  public static long hostAddress(INDArray array) {
    // Unlike address(), addressPointer() includes a view's offset.
    return array.length() == 0 ? 0 : array.data().addressPointer().address();
  }

  /** Returns whether ND4J keeps its arrays in the host's memory, not on a GPU. */
  public static boolean onHost() {
    return Nd4j.getExecutioner().type() == OpExecutioner.ExecutionerType.NATIVE_CPU;
  }

  /**
   * Returns whether the array has lost its memory, by being closed or with its workspace's scope.
   * ND4J's operations check this; code that works on addresses must ask.
   */
  public static boolean isReleased(INDArray array) {
    if (array.wasClosed()) {
      return true;
    }
    if (array.isEmpty() || !array.isAttached()) {
      return false;
    }
    // A prefetching iterator's workspace is circular, and its arrays are meant to outlive a scope.
    MemoryWorkspace workspace = array.data().getParentWorkspace();
    return workspace.getWorkspaceType() != MemoryWorkspace.Type.CIRCULAR
        && (!workspace.isScopeActive()
            || workspace.getGenerationId() != array.data().getGenerationId());
  }
}
