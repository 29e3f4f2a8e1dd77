/**
 * Checkpoints that open under any strategy and on any number of ranks.
 *
 * <p>{@link org.dl4jdist.checkpoint.CheckpointPolicy} and {@link
 * org.dl4jdist.checkpoint.CheckpointInfo} are public API, used through {@code DistributedModel}.
 * The files are described in {@code docs/checkpoints.md}, and every later release must read them.
 */
@NullMarked
package org.dl4jdist.checkpoint;

import org.jspecify.annotations.NullMarked;
