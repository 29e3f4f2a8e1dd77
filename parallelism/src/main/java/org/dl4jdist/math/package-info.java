/**
 * The arithmetic that most of a step is spent in. FLOAT arrays in host memory go straight to BLAS
 * and to loops that the JIT compiler turns into vector instructions; all other arrays, those on a
 * GPU among them, go through ND4J's operations.
 *
 * <p>Internal: not public API, and may change in any release.
 */
@NullMarked
package org.dl4jdist.math;

import org.jspecify.annotations.NullMarked;
