package org.dl4jdist.math;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.Objects;
import org.bytedeco.javacpp.FloatPointer;
import org.dl4jdist.group.ArrayLayout;
import org.jspecify.annotations.Nullable;

/** The FLOAT matrix product of the BLAS library that ND4J's CPU backend has loaded. */
final class Blas {
  /** It comes with the backend, which is the user's choice; so it is found by name. */
  private static final String BINDING = "org.bytedeco.openblas.global.openblas_nolapack";

  private static final int ROW_MAJOR = 101;
  private static final int AS_STORED = 111;
  private static final int TRANSPOSED = 112;

  private static final @Nullable MethodHandle SGEMM = ArrayLayout.onHost() ? find() : null;

  /**
   * A matrix as BLAS takes it.
   *
   * @param byRows whether the elements of a row are adjacent; if not, those of a column are
   * @param pitch the elements from one row to the next, or from one column if it is not by rows
   */
  record Operand(long address, int rows, int columns, boolean byRows, int pitch) {
    Operand transpose() {
      return new Operand(address, columns, rows, !byRows, pitch);
    }

    private FloatPointer pointer() {
      return new Borrowed(address);
    }
  }

  /** Points to memory that it does not own. */
  private static final class Borrowed extends FloatPointer {
    Borrowed(long start) {
      address = start;
    }
  }

  private Blas() {}

  private static @Nullable MethodHandle find() {
    Class<?> size = int.class;
    Class<?> factor = float.class;
    Class<?> matrix = FloatPointer.class;
    MethodType type =
        MethodType.methodType(void.class, int.class, int.class, int.class, size, size, size)
            .appendParameterTypes(factor, matrix, size, matrix, size, factor, matrix, size);
    try {
      return MethodHandles.lookup().findStatic(Class.forName(BINDING), "cblas_sgemm", type);
    } catch (ReflectiveOperationException | LinkageError absent) {
      return null;
    }
  }

  static boolean isLoaded() {
    return SGEMM != null;
  }

  /** Sets {@code result} to {@code alpha left right + beta result}. */
  static void multiply(float alpha, Operand left, Operand right, float beta, Operand result) {
    if (!result.byRows) {
      multiply(alpha, right.transpose(), left.transpose(), beta, result.transpose());
      return;
    }
    try {
      Objects.requireNonNull(SGEMM)
          .invokeExact(
              ROW_MAJOR,
              left.byRows ? AS_STORED : TRANSPOSED,
              right.byRows ? AS_STORED : TRANSPOSED,
              result.rows,
              result.columns,
              left.columns,
              alpha,
              left.pointer(),
              left.pitch,
              right.pointer(),
              right.pitch,
              beta,
              result.pointer(),
              result.pitch);
    } catch (Throwable e) {
      throw new IllegalStateException("BLAS could not multiply " + left + " and " + right, e);
    }
  }
}
