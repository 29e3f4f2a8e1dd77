package org.dl4jdist.checkpoint;

import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.zip.CRC32C;

/** A checksum for each block of a file, so that a rank can verify just the blocks that it reads. */
final class BlockSums {
  static final int BLOCK_BYTES = 1 << 20;
  private static final int DIGITS = 8;

  private final StringBuilder finished = new StringBuilder();
  private final CRC32C current = new CRC32C();
  private long bytes;

  /** Adds the next bytes of the file, and leaves the buffer as it was. */
  void add(ByteBuffer data) {
    for (int at = data.position(); at < data.limit(); ) {
      int count = (int) Math.min(data.limit() - at, BLOCK_BYTES - bytes % BLOCK_BYTES);
      current.update(data.slice(at, count));
      at += count;
      bytes += count;
      if (bytes % BLOCK_BYTES == 0) {
        finished.append(digits(current));
        current.reset();
      }
    }
  }

  long bytes() {
    return bytes;
  }

  /** The checksums so far, in hexadecimal, one after another. */
  String text() {
    return finished + (bytes % BLOCK_BYTES == 0 ? "" : digits(current));
  }

  /** Whether {@code text} has one checksum for each block of a file of this size. */
  static boolean fits(String text, long fileBytes) {
    return fileBytes > 0 && text.length() == DIGITS * ((fileBytes - 1) / BLOCK_BYTES + 1);
  }

  static boolean matches(String text, int block, ByteBuffer data) {
    CRC32C sum = new CRC32C();
    sum.update(data);
    return text.startsWith(digits(sum), block * DIGITS);
  }

  private static String digits(CRC32C sum) {
    return HexFormat.of().toHexDigits((int) sum.getValue());
  }
}
