package org.dl4jdist.collectives.conformance;

import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.ElementType;

/** One rank's memory for running cases, on the host or on a GPU. */
public interface Arena {
  /** Puts the bytes in the arena, ready for a call on the default stream, and says where. */
  Buffer upload(byte[] image);

  /** Reads back what {@link #upload} returned. */
  byte[] download(Buffer buffer);

  /** Returns an arena in ordinary memory. */
  static Arena host() {
    return new Arena() {
      private Buffer memory = Buffer.allocate(0, ElementType.UINT8);

      @Override
      public Buffer upload(byte[] image) {
        if (memory.count() < image.length) {
          memory = Buffer.allocate(image.length, ElementType.UINT8);
        }
        memory.view().put(image);
        return memory.slice(0, image.length);
      }

      @Override
      public byte[] download(Buffer buffer) {
        byte[] image = new byte[(int) buffer.bytes()];
        buffer.view().get(image);
        return image;
      }
    };
  }
}
