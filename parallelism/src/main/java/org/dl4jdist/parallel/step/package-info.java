/**
 * The one training step: a list of actions over the units that a rank holds. A strategy chooses its
 * parts ({@link org.dl4jdist.parallel.step.Layout} and {@link org.dl4jdist.parallel.step.Weights})
 * and brings no loop of its own.
 *
 * <p>Internal: not public API, and may change in any release.
 */
@NullMarked
package org.dl4jdist.parallel.step;

import org.jspecify.annotations.NullMarked;
