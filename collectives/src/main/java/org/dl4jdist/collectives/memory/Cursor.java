package org.dl4jdist.collectives.memory;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Points one reused buffer at one range after another, for channels that take only buffers. */
public final class Cursor {
  private @Nullable Window window;
  private ByteBuffer view = ByteBuffer.allocate(0);

  /** Returns a buffer whose remaining bytes are the given ones, until the next call. */
  public ByteBuffer over(long address, int bytes) {
    Window wanted = Window.of(address);
    if (wanted != window) {
      window = wanted;
      view = wanted.bytes.duplicate();
    }
    int offset = wanted.offset(address);
    return view.limit(offset + bytes).position(offset);
  }
}
