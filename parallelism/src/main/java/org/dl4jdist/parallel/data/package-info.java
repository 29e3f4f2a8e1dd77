/**
 * Plain data parallelism: weights on every rank, and gradients summed in buckets while backward
 * goes on.
 *
 * <p>Internal: not public API, and may change in any release.
 */
@NullMarked
package org.dl4jdist.parallel.data;

import org.jspecify.annotations.NullMarked;
