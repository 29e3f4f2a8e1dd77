package org.dl4jdist.parallel.input;

import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import org.dl4jdist.group.ArrayLayout;
import org.dl4jdist.parallel.network.Batch;
import org.dl4jdist.parallel.shard.Vectors;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** A batch as bytes, for ranks that do not know its shapes. The ranks have one byte order. */
public final class BatchCodec {
  private static final long MOST_BYTES = Integer.MAX_VALUE - 8;
  private static final int ABSENT = -1;

  private BatchCodec() {}

  /** Returns each array's type, shape and elements. */
  public static byte[] encode(Batch batch) {
    long size = 0;
    for (List<@Nullable INDArray> arrays : batch.lists()) {
      size += Integer.BYTES * (1L + arrays.size());
    }
    for (INDArray array : batch.arrays()) {
      size += Integer.BYTES + (long) Long.BYTES * array.rank() + bytesOf(array);
    }
    if (size > MOST_BYTES) {
      throw new IllegalArgumentException(
          "A share of "
              + size
              + " bytes is more than the 2 GiB that can be sent. Use smaller batches.");
    }
    ByteBuffer out = ByteBuffer.allocate((int) size);
    for (List<@Nullable INDArray> arrays : batch.lists()) {
      out.putInt(arrays.size());
      arrays.forEach(array -> write(array, out));
    }
    return out.array();
  }

  private static void write(@Nullable INDArray array, ByteBuffer out) {
    if (array == null) {
      out.putInt(ABSENT);
      return;
    }
    out.putInt(array.rank()).putInt(array.dataType().toInt());
    Arrays.stream(array.shape()).forEach(out::putLong);
    INDArray rows = ArrayLayout.isRowMajor(array) ? array : array.dup('c');
    Vectors.toHost(rows);
    out.put(ArrayLayout.hostBuffer(rows).view());
    Reference.reachabilityFence(rows);
  }

  /** Returns the batch that {@link #encode} was given. */
  public static Batch decode(byte[] bytes) {
    ByteBuffer in = ByteBuffer.wrap(bytes);
    return new Batch(readList(in), readList(in), readList(in), readList(in));
  }

  private static List<@Nullable INDArray> readList(ByteBuffer in) {
    List<@Nullable INDArray> arrays = new ArrayList<>();
    for (int left = in.getInt(); left > 0; left--) {
      arrays.add(read(in));
    }
    return arrays;
  }

  private static @Nullable INDArray read(ByteBuffer in) {
    int rank = in.getInt();
    if (rank == ABSENT) {
      return null;
    }
    DataType type = DataType.fromInt(in.getInt());
    long[] shape = LongStream.generate(in::getLong).limit(rank).toArray();
    INDArray array = Nd4j.createUninitialized(type, shape, 'c');
    int length = Math.toIntExact(bytesOf(array));
    Vectors.toHost(array);
    ArrayLayout.hostBuffer(array).view().put(in.slice(in.position(), length));
    Vectors.changedOnHost(array);
    in.position(in.position() + length);
    return array;
  }

  private static long bytesOf(INDArray array) {
    return array.length() * array.dataType().width();
  }
}
