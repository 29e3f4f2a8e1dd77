/**
 * Internal. DL4J's update rules over any set of shards.
 *
 * <p>The order is DL4J's: divide, normalise, L1 and L2, updater, weight decay, subtract, constrain.
 * All but norms and constraints work element by element, so a shard is updated where it lives.
 */
@NullMarked
package org.dl4jdist.parallel.optimizer;

import org.jspecify.annotations.NullMarked;
