/**
 * Tensor parallelism: chooses how each layer is split over the ranks that share their examples, and
 * swaps in units that compute one rank's part. It also keeps tied parameters equal, under every
 * strategy.
 *
 * <p>Internal: not public API, and may change in any release.
 */
@NullMarked
package org.dl4jdist.parallel.tensor;

import org.jspecify.annotations.NullMarked;
