package org.dl4jdist.checkpoint;

import static org.dl4jdist.checkpoint.BlockSums.BLOCK_BYTES;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/** A rank's file, opened on first use, of which no byte is read before its block was checked. */
final class VerifiedFile implements Closeable {
  private final Path folder;
  private final Path path;
  private final Manifest.DataFile described;
  private final BitSet verified = new BitSet();
  private long bytesVerified;
  private @Nullable FileChannel channel;

  VerifiedFile(Path folder, Manifest.DataFile described) {
    this.folder = folder;
    this.described = described;
    path = folder.resolve(described.name());
  }

  void verify(long start, long bytes) throws IOException {
    FileChannel open = channel();
    int last = (int) ((start + bytes - 1) / BLOCK_BYTES);
    ByteBuffer data = null;
    for (int block = verified.nextClearBit((int) (start / BLOCK_BYTES));
        block <= last;
        block = verified.nextClearBit(block)) {
      long position = (long) block * BLOCK_BYTES;
      int length = (int) Math.min(BLOCK_BYTES, described.bytes() - position);
      data = data == null ? ByteBuffer.allocate(length) : data.clear().limit(length);
      fill(open, position, data);
      if (!BlockSums.matches(described.crc32c(), block, data.flip())) {
        throw damaged("was altered: the checksum of the block at byte " + position + " is wrong");
      }
      verified.set(block);
      bytesVerified += length;
    }
  }

  void read(long start, ByteBuffer into) throws IOException {
    verify(start, into.remaining());
    fill(channel(), start, into);
  }

  long bytesVerified() {
    return bytesVerified;
  }

  private void fill(FileChannel open, long start, ByteBuffer into) throws IOException {
    while (into.hasRemaining()) {
      if (open.read(into, start + into.position()) < 0) {
        throw damaged("was truncated while it was being read");
      }
    }
  }

  private FileChannel channel() throws IOException {
    FileChannel open = channel;
    if (open == null) {
      if (!Files.isRegularFile(path)) {
        throw damaged("is missing");
      }
      if (!path.toRealPath().startsWith(folder.toRealPath())) {
        throw damaged("is a link that leads outside the checkpoint's folder");
      }
      long size = Files.size(path);
      if (size != described.bytes()) {
        throw damaged(
            (size < described.bytes() ? "is truncated" : "was altered")
                + (": it has " + size + " bytes, not " + described.bytes()));
      }
      open = FileChannel.open(path);
      channel = open;
      // Nothing here reads the safetensors header, but damage to it must not go unnoticed.
      verify(0, described.pieces().stream().mapToLong(Manifest.Piece::start).min().orElse(1));
    }
    return open;
  }

  private IOException damaged(String what) {
    return new IOException(
        path + " " + what + ". Restore it, or load an older checkpoint by its own folder.");
  }

  @Override
  public void close() throws IOException {
    if (channel != null) {
      channel.close();
    }
  }
}
