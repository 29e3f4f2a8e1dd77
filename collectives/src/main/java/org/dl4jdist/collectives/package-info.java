/**
 * Collective communication over raw memory, with no dependency on ND4J.
 *
 * <p>A {@link org.dl4jdist.collectives.Communicator} is a group of ranks. It takes {@link
 * org.dl4jdist.collectives.Call}s over {@link org.dl4jdist.collectives.Buffer}s and answers with
 * {@link org.dl4jdist.collectives.Work}. This package and {@code backend} are public API; the other
 * packages below this one are internal.
 */
@NullMarked
package org.dl4jdist.collectives;

import org.jspecify.annotations.NullMarked;
