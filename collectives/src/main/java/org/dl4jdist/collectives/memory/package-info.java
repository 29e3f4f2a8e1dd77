/**
 * Memory outside the Java heap, reached by address, and the one seam for calls that only Linux has.
 *
 * <p>Internal.
 */
@NullMarked
package org.dl4jdist.collectives.memory;

import org.jspecify.annotations.NullMarked;
