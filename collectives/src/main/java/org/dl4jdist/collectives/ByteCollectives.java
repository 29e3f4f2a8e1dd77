package org.dl4jdist.collectives;

import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.List;

/** Collectives on byte arrays whose lengths the other ranks need not know. */
public final class ByteCollectives {
  private ByteCollectives() {}

  /** Returns the root's bytes on every rank. What the others pass is ignored. */
  public static byte[] broadcast(Communicator communicator, byte[] bytes, int root) {
    Buffer length = lengthOf(bytes);
    communicator.run(Call.broadcast(length, length, root));
    Buffer data =
        communicator.rank() == root
            ? copyOf(bytes)
            : Buffer.allocate(lengths(length)[0], ElementType.UINT8);
    communicator.run(Call.broadcast(data, data, root));
    return toBytes(data);
  }

  /** Returns every rank's bytes, in rank order, on every rank. */
  public static List<byte[]> allGather(Communicator communicator, byte[] bytes) {
    return allGather(communicator, bytes, false);
  }

  private static List<byte[]> allGather(Communicator communicator, byte[] bytes, boolean patient) {
    Buffer lengths = Buffer.allocate(communicator.size(), ElementType.INT32);
    Call opening = Call.allGather(lengths, lengthOf(bytes));
    communicator.run(patient ? opening.patiently() : opening);
    Parts parts = Parts.of(lengths(lengths));
    Buffer all = Buffer.allocate(parts.total(), ElementType.UINT8);
    if (parts.total() > 0) {
      communicator.run(Call.allGather(all, copyOf(bytes)).withOutputParts(parts));
    }
    return split(all, parts);
  }

  /** Returns every rank's bytes, in rank order, on the root, and an empty list on the others. */
  public static List<byte[]> gather(Communicator communicator, byte[] bytes, int root) {
    Buffer lengths = Buffer.allocate(communicator.size(), ElementType.INT32);
    communicator.run(Call.allGather(lengths, lengthOf(bytes)));
    Parts parts = Parts.of(lengths(lengths));
    boolean gathers = communicator.rank() == root;
    Buffer all = Buffer.allocate(gathers ? parts.total() : 0, ElementType.UINT8);
    if (parts.total() > 0) {
      communicator.run(Call.gather(all, copyOf(bytes), root).withOutputParts(parts));
    }
    return gathers ? split(all, parts) : List.of();
  }

  private static List<byte[]> split(Buffer all, Parts parts) {
    List<byte[]> result = new ArrayList<>();
    for (int rank = 0; rank < parts.size(); rank++) {
      result.add(toBytes(all.slice(parts.offset(rank), parts.count(rank))));
    }
    return List.copyOf(result);
  }

  /** As {@link #allGather(Communicator, byte[])}, but waits for a late rank as long as it lives. */
  public static List<byte[]> allGatherPatiently(Communicator communicator, byte[] bytes) {
    return allGather(communicator, bytes, true);
  }

  private static Buffer lengthOf(byte[] bytes) {
    Buffer length = Buffer.allocate(1, ElementType.INT32);
    length.view().putInt(bytes.length);
    return length;
  }

  private static long[] lengths(Buffer buffer) {
    long[] lengths = new long[(int) buffer.count()];
    var view = buffer.view();
    for (int i = 0; i < lengths.length; i++) {
      lengths[i] = view.getInt();
    }
    Reference.reachabilityFence(buffer);
    return lengths;
  }

  private static Buffer copyOf(byte[] bytes) {
    Buffer buffer = Buffer.allocate(bytes.length, ElementType.UINT8);
    buffer.view().put(bytes);
    return buffer;
  }

  private static byte[] toBytes(Buffer buffer) {
    byte[] bytes = new byte[(int) buffer.count()];
    buffer.view().get(bytes);
    Reference.reachabilityFence(buffer);
    return bytes;
  }
}
