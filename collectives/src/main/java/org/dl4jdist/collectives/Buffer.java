package org.dl4jdist.collectives;

import com.sun.jna.Memory;
import com.sun.jna.Pointer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Consecutive elements outside the Java heap, on the host or on a GPU. A buffer describes memory
 * and keeps its owner reachable; it never frees it.
 */
public final class Buffer {
  private final long address;
  private final long count;
  private final ElementType type;
  private final Device device;
  private final @Nullable Object owner;

  private Buffer(
      long address, long count, ElementType type, Device device, @Nullable Object owner) {
    if (count < 0 || count > Long.MAX_VALUE / Long.BYTES) {
      throw new IllegalArgumentException("A buffer cannot hold " + count + " elements");
    }
    if (address == 0 && count > 0) {
      throw new IllegalArgumentException("A buffer of " + count + " elements needs an address");
    }
    this.address = address;
    this.count = count;
    this.type = type;
    this.device = device;
    this.owner = owner;
  }

  /**
   * Describes memory that something else allocated.
   *
   * @param owner an object that keeps the memory alive while it is reachable, or null if the caller
   *     sees to that
   */
  public static Buffer at(
      long address, long count, ElementType type, Device device, @Nullable Object owner) {
    return new Buffer(address, count, type, device, owner);
  }

  /**
   * Allocates zeroed host memory, which is freed once the buffer and its slices are unreachable.
   */
  public static Buffer allocate(long count, ElementType type) {
    if (count <= 0) {
      return new Buffer(0, count, type, Device.HOST, null);
    }
    Memory memory = new Memory(Math.multiplyExact(count, type.bytes()));
    memory.clear();
    return new Buffer(Pointer.nativeValue(memory), count, type, Device.HOST, memory);
  }

  /** Returns the address of the first element. */
  public long address() {
    return address;
  }

  /** Returns the number of elements. */
  public long count() {
    return count;
  }

  /** Returns the type of the elements. */
  public ElementType type() {
    return type;
  }

  /** Returns whose memory this is. */
  public Device device() {
    return device;
  }

  /** Returns the size in bytes. */
  public long bytes() {
    return count * type.bytes();
  }

  /** Returns {@code length} elements of the same memory, from element {@code offset} on. */
  public Buffer slice(long offset, long length) {
    Objects.checkFromIndexSize(offset, length, count);
    return new Buffer(address + offset * type.bytes(), length, type, device, owner);
  }

  /** Returns whether the two buffers share a byte. */
  public boolean overlaps(Buffer other) {
    return count > 0
        && other.count > 0
        && device.equals(other.device)
        && address < other.address + other.bytes()
        && other.address < address + bytes();
  }

  /**
   * Returns these bytes in the machine's byte order. The view does not keep the memory alive: hold
   * this buffer while using it. Take a {@link #slice} first of a buffer that passes 2 GiB.
   */
  public ByteBuffer view() {
    if (!device.isHost()) {
      throw new IllegalStateException("Java cannot read memory on " + device);
    }
    if (bytes() > Integer.MAX_VALUE) {
      throw new IllegalStateException("A view ends at 2 GiB; take slices of " + this);
    }
    ByteBuffer view =
        count == 0 ? ByteBuffer.allocateDirect(0) : new Pointer(address).getByteBuffer(0, bytes());
    return view.order(ByteOrder.nativeOrder());
  }

  @Override
  public String toString() {
    return count + " x " + type + " on " + device;
  }
}
