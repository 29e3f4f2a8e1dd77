package org.dl4jdist.collectives.backend.mpi;

import com.sun.jna.Memory;
import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Pointer;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.backend.foreign.Libraries;
import org.jspecify.annotations.Nullable;

/**
 * A loaded MPI library, with the differences between the two binary interfaces hidden. A handle is
 * a {@link Pointer} in Open MPI and an {@link Integer} in MPICH, so here it is an {@link Object}.
 */
final class Mpi {
  /** Room for an {@code MPI_Status} of either interface. */
  static final int STATUS_BYTES = 64;

  private static final int MAX_TEXT_BYTES = 8192;

  private final NativeLibrary library;
  private final boolean openMpi;
  private final String version;
  private final Map<Constant, Object> constants = new EnumMap<>(Constant.class);

  /** Recognises the interface, since handles of the wrong kind would crash the process. */
  Mpi(NativeLibrary library) {
    this.library = library;
    byte[] text = new byte[MAX_TEXT_BYTES];
    call("MPI_Get_library_version", text, new int[1]);
    this.version = Native.toString(text).lines().findFirst().orElse("").replaceAll("\\s+", " ");
    this.openMpi = Libraries.has(library, Constant.COMM_WORLD.openMpiSymbol);
    if (!openMpi && (usesStandardAbi() || !version.matches(".*(MPICH|MVAPICH|Intel).*"))) {
      throw new DistributedException(
          "%s (%s) has neither Open MPI's nor MPICH's binary interface. Set DL4J_DIST_MPI_LIBRARY to a libmpi that has."
              .formatted(library.getFile().getPath(), version));
    }
    for (Constant constant : Constant.values()) {
      constants.put(
          constant,
          openMpi ? library.getGlobalVariableAddress(constant.openMpiSymbol) : constant.mpichValue);
    }
  }

  /** MPI 5's own interface, which MPICH offers as a second library under the same version text. */
  private boolean usesStandardAbi() {
    int[] major = {-1};
    if (Libraries.has(library, "MPI_Abi_get_version")) {
      call("MPI_Abi_get_version", major, new int[1]);
    }
    return major[0] > 0;
  }

  String version() {
    return version;
  }

  Object get(Constant constant) {
    return Objects.requireNonNull(constants.get(constant));
  }

  Pointer inPlace() {
    return new Pointer(openMpi ? 1 : -1);
  }

  int anySource() {
    return openMpi ? -1 : -2;
  }

  /** Calls a function, and throws if it returns an error. */
  void call(String function, @Nullable Object... arguments) {
    int error = library.getFunction(function).invokeInt(arguments);
    if (error != 0) {
      byte[] text = new byte[MAX_TEXT_BYTES];
      library.getFunction("MPI_Error_string").invokeInt(new Object[] {error, text, new int[1]});
      throw new DistributedException(function + " failed: " + Native.toString(text));
    }
  }

  /** Calls a function whose last argument, left out here, receives an int. */
  int callForInt(String function, Object... arguments) {
    int[] result = new int[1];
    call(function, append(arguments, result));
    return result[0];
  }

  /** Calls a function whose last argument, left out here, receives a handle. */
  Object callForHandle(String function, Object... arguments) {
    try (Memory cell = new Memory(Long.BYTES)) {
      call(function, append(arguments, cell));
      return openMpi ? cell.getPointer(0) : cell.getInt(0);
    }
  }

  /** Returns a handle as an argument of type {@code handle *}. */
  Object reference(Object handle) {
    return handle instanceof Pointer pointer
        ? new long[] {Pointer.nativeValue(pointer)}
        : new int[] {(Integer) handle};
  }

  /** Returns whether a request has ended. If so it is freed, and its status is filled in. */
  boolean test(Object request, byte[] status) {
    int[] ended = new int[1];
    call("MPI_Test", reference(request), ended, status);
    return ended[0] != 0;
  }

  private static Object[] append(Object[] arguments, Object last) {
    Object[] all = Arrays.copyOf(arguments, arguments.length + 1);
    all[arguments.length] = last;
    return all;
  }
}
