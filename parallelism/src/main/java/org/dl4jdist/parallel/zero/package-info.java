/**
 * Internal. ZeRO: data parallelism in which each rank keeps only its shard of the updater state
 * (stage 1), of the gradients too (stage 2), and of the parameters too (stage 3).
 *
 * <p>Neighbouring units form a <em>bucket</em>, one flat vector that is cut evenly among the ranks.
 * A step reduce-scatters each bucket's gradient, updates this rank's shard of it, and all-gathers
 * the values: right after the update, or in stage 3 just before each use.
 */
@NullMarked
package org.dl4jdist.parallel.zero;

import org.jspecify.annotations.NullMarked;
