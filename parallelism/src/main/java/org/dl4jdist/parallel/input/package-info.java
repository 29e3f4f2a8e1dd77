/**
 * How batches reach the ranks: each rank's share of a batch, and the exchange that opens a step.
 *
 * <p>Internal: not public API, and may change in any release.
 */
@NullMarked
package org.dl4jdist.parallel.input;

import org.jspecify.annotations.NullMarked;
