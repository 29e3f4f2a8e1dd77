/**
 * Internal. The one description of which part of which parameter lives where.
 *
 * <p>A {@link org.dl4jdist.parallel.shard.Parameter} is a named tensor of the whole model. A {@link
 * org.dl4jdist.parallel.shard.Shard} is a list of boxes in its logical coordinates. ZeRO, tensor
 * and pipeline parallelism, gathering and checkpoints know nothing of each other but this.
 */
@NullMarked
package org.dl4jdist.parallel.shard;

import org.jspecify.annotations.NullMarked;
