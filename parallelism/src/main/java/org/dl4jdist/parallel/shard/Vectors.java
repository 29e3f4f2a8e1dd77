package org.dl4jdist.parallel.shard;

import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.bytedeco.javacpp.BytePointer;
import org.dl4jdist.group.ArrayLayout;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.concurrency.AffinityManager.Location;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.NDArrayIndex;

/** Contiguous one-dimensional arrays: the memory behind shards. */
public final class Vectors {
  /** The most elements in one {@link #window}; a {@code ByteBuffer} ends at 2 GiB. */
  public static final int WINDOW = 1 << 27;

  private Vectors() {}

  /** A vector of zeros that outlives any open workspace. */
  public static INDArray zeros(DataType type, long length) {
    MemoryWorkspace outside = Nd4j.getMemoryManager().scopeOutOfWorkspaces();
    try (outside) {
      return length == 0 ? Nd4j.empty(type) : Nd4j.zeros(type, length);
    }
  }

  /** A view of the elements from {@code from} up to {@code to} of a vector. */
  public static INDArray range(INDArray vector, long from, long to) {
    if (from == to) {
      return Nd4j.empty(vector.dataType());
    }
    INDArray flat = vector.rank() == 1 ? vector : vector.reshape(vector.length());
    return flat.get(NDArrayIndex.interval(from, to));
  }

  /**
   * The host bytes of {@code count} elements of a vector, with no copy. Keep the vector reachable
   * while they are in use. For an array that may be on a GPU, call {@link #toHost} first, and
   * {@link #changedOnHost} after writing.
   */
  public static ByteBuffer window(INDArray vector, long from, int count) {
    if (from < 0 || count < 0 || from + count > vector.length()) {
      throw new IndexOutOfBoundsException(count + " from " + from + " of " + vector.length());
    }
    long width = vector.dataType().width();
    // Only addressPointer() honours a view's offset.
    BytePointer bytes = new BytePointer(vector.data().addressPointer());
    long end = (from + count) * width;
    return bytes
        .capacity(end)
        .limit(end)
        .position(from * width)
        .asByteBuffer()
        .slice()
        .order(ByteOrder.nativeOrder());
  }

  /** Makes the host's copy of the vector current. */
  public static void toHost(INDArray vector) {
    if (!ArrayLayout.onHost() && !vector.isEmpty()) {
      Nd4j.getExecutioner().commit();
      Nd4j.getAffinityManager().ensureLocation(vector, Location.HOST);
    }
  }

  /** Tells ND4J that the host's copy of the vector is the newer one. */
  public static void changedOnHost(INDArray vector) {
    if (!ArrayLayout.onHost() && !vector.isEmpty()) {
      Nd4j.getAffinityManager().tagLocation(vector, Location.HOST);
    }
  }

  /** Copies {@code length} elements between two vectors of one type. */
  public static void copy(INDArray source, long from, INDArray target, long to, long length) {
    if (!ArrayLayout.onHost()) {
      range(target, to, to + length).assign(range(source, from, from + length));
      return;
    }
    for (long done = 0; done < length; done += WINDOW) {
      int count = (int) Math.min(WINDOW, length - done);
      window(target, to + done, count).put(window(source, from + done, count));
    }
    Reference.reachabilityFence(source);
    Reference.reachabilityFence(target);
  }
}
