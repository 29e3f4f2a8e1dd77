package org.dl4jdist.checkpoint;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.dl4jdist.parallel.shard.Vectors;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Lays out a safetensors file: eight bytes for the length of a JSON header, the header, and then
 * the tensors with no gaps, row-major and little-endian.
 */
final class Safetensors {
  private final ObjectNode header = ManifestFile.JSON.createObjectNode();
  private long dataBytes;

  /** Announces the next tensor, and returns where it starts, counted from the header's end. */
  long add(String name, DataType type, long[] shape) {
    long start = dataBytes;
    dataBytes += Arrays.stream(shape).reduce(type.width(), Math::multiplyExact);
    ObjectNode tensor = header.putObject(name).put("dtype", nameOf(type));
    Arrays.stream(shape).forEach(tensor.putArray("shape")::add);
    tensor.putArray("data_offsets").add(start).add(dataBytes);
    return start;
  }

  /** All that precedes the tensors, padded with spaces so that they are aligned. */
  ByteBuffer header() throws IOException {
    byte[] json = ManifestFile.JSON.writeValueAsBytes(header);
    int padded = (json.length + 7) & -8;
    ByteBuffer bytes = ByteBuffer.allocate(Long.BYTES + padded).order(ByteOrder.LITTLE_ENDIAN);
    bytes.putLong(padded).put(json);
    while (bytes.hasRemaining()) {
      bytes.put((byte) ' ');
    }
    return bytes.flip();
  }

  /** Writes a vector straight from its memory. ND4J runs on little-endian processors only. */
  static void put(INDArray vector, Disk.Sink sink) throws IOException {
    Vectors.toHost(vector);
    for (long at = 0; at < vector.length(); at += Vectors.WINDOW) {
      sink.put(Vectors.window(vector, at, (int) Math.min(Vectors.WINDOW, vector.length() - at)));
    }
    Reference.reachabilityFence(vector);
  }

  private static String nameOf(DataType type) {
    return switch (type) {
      case DOUBLE -> "F64";
      case FLOAT -> "F32";
      case HALF -> "F16";
      case BFLOAT16 -> "BF16";
      default -> throw new IllegalArgumentException("A parameter cannot have the type " + type);
    };
  }
}
