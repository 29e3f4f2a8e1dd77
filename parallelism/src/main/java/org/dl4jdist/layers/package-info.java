/**
 * Transformer layers, and layers that say how tensor parallelism should split them. They are
 * ordinary DL4J layers: they go in its builders, its JSON and its model files, and work in one
 * process with no {@code wrap}. Under {@code tp=N} the same code computes each rank's part.
 */
@NullMarked
package org.dl4jdist.layers;

import org.jspecify.annotations.NullMarked;
