/**
 * Trains one Deeplearning4j model on many ranks: wrap it in a {@link
 * org.dl4jdist.DistributedModel}, under a {@link org.dl4jdist.Strategy}.
 */
@NullMarked
package org.dl4jdist;

import org.jspecify.annotations.NullMarked;
