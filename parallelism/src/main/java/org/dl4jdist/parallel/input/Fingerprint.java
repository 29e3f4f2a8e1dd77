package org.dl4jdist.parallel.input;

import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.group.ArrayLayout;
import org.dl4jdist.parallel.network.Batch;
import org.dl4jdist.parallel.network.Pass;
import org.dl4jdist.parallel.shard.Vectors;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Hashes that tell whether ranks have the same arrays. They guard against mistakes, not attacks.
 */
public final class Fingerprint {
  private static final int BLOCK_BYTES = 4096;

  /** A larger array of a batch is sampled, in blocks spread evenly over it. */
  private static final int SAMPLED_BLOCKS = 64;

  private Fingerprint() {}

  /** Returns a hash of the shapes, and of all elements or a sample of 256 KiB from each array. */
  static long of(Batch batch) {
    long hash = 0;
    for (List<@Nullable INDArray> arrays : batch.lists()) {
      hash = Pass.mix(hash, 1);
      for (INDArray array : arrays) {
        hash = array == null ? hash : of(array, hash, SAMPLED_BLOCKS);
      }
    }
    return hash;
  }

  /** Returns a hash of every element. */
  public static long ofAll(List<INDArray> arrays) {
    long hash = 0;
    for (INDArray array : arrays) {
      hash = of(array, hash, Long.MAX_VALUE);
    }
    return hash;
  }

  private static long of(INDArray array, long seed, long mostBlocks) {
    long hash = Pass.mix(seed, Arrays.hashCode(array.shape()));
    if (array.isEmpty() || ArrayLayout.isReleased(array)) {
      return hash;
    }
    boolean inOrder = ArrayLayout.isRowMajor(array);
    INDArray rows = inOrder ? array : array.dup('c');
    Vectors.toHost(rows);
    Buffer memory = ArrayLayout.hostBuffer(rows);
    long block = BLOCK_BYTES / memory.type().bytes();
    long blocks = (memory.count() + block - 1) / block;
    long stride = (blocks - 1) / mostBlocks + 1;
    for (long from = 0; from < memory.count(); from += stride * block) {
      hash = of(memory.slice(from, Math.min(block, memory.count() - from)).view(), hash);
    }
    Reference.reachabilityFence(rows);
    if (!inOrder && rows.closeable()) {
      rows.close();
    }
    return hash;
  }

  private static long of(ByteBuffer bytes, long seed) {
    long hash = seed;
    int at = 0;
    for (; at + Long.BYTES <= bytes.limit(); at += Long.BYTES) {
      hash = Long.rotateLeft(hash, 23) * 0x9E3779B97F4A7C15L + bytes.getLong(at);
    }
    for (; at < bytes.limit(); at++) {
      hash = Pass.mix(hash, bytes.get(at));
    }
    return Pass.mix(hash, at);
  }
}
