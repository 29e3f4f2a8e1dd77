package org.dl4jdist.collectives.transport.ib;

import com.sun.jna.Native;
import org.dl4jdist.collectives.memory.Memory;
import org.dl4jdist.collectives.memory.Region;

/**
 * Calls a verb of the data path. Those are inline functions in C, which jump through a table in the
 * device's context, so there is no symbol to bind. JNA's calls through a pointer box and convert
 * their arguments every time; this goes straight to libffi, and allocates nothing.
 */
final class InlineVerb {
  private static final int ARGUMENTS = 3;

  private static final int FFI_DEFAULT_ABI = 0;
  private static final int FFI_TYPE_SINT64 = 12;

  /** Describes a function of three words. On x86-64 that serves for fewer or narrower ones too. */
  private static final long SIGNATURE = describeSignature();

  private final long function;
  private final long frame;

  /** Takes seven words at {@code frame} for its own use: values, their addresses, and a result. */
  InlineVerb(long context, Field entry, long frame) {
    this.function = entry.get(context);
    this.frame = frame;
    for (int i = 0; i < ARGUMENTS; i++) {
      Memory.putLong(word(frame, ARGUMENTS + i), word(frame, i));
    }
  }

  int call(long first, long second, long third) {
    Memory.putLong(word(frame, 0), first);
    Memory.putLong(word(frame, 1), second);
    Memory.putLong(word(frame, 2), third);
    long result = word(frame, 2 * ARGUMENTS);
    Native.ffi_call(SIGNATURE, function, result, word(frame, ARGUMENTS));
    return (int) Memory.getLong(result);
  }

  private static long describeSignature() {
    // An ffi_type (size, alignment, kind, no elements), then a list of three. libffi keeps both.
    long type = Region.allocate(8 * Long.BYTES).address();
    Memory.putLong(type, Long.BYTES);
    Memory.put(type + Long.BYTES, Short.BYTES, Long.BYTES);
    Memory.put(type + Long.BYTES + Short.BYTES, Short.BYTES, FFI_TYPE_SINT64);
    long list = word(type, 3);
    for (int i = 0; i < ARGUMENTS; i++) {
      Memory.putLong(word(list, i), type);
    }
    return Native.ffi_prep_cif(FFI_DEFAULT_ABI, ARGUMENTS, type, list);
  }

  private static long word(long base, int index) {
    return base + (long) index * Long.BYTES;
  }
}
