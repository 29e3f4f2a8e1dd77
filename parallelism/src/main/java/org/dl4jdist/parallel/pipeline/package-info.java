/**
 * Pipeline parallelism: cuts a model into stages, orders each rank's passes, and carries
 * activations and gradients from stage to stage. Stage {@code s} is on pipeline rank {@code s %
 * ranks}; a rank's stages are its <em>chunks</em>.
 *
 * <p>Internal: not public API, and may change in any release.
 */
@NullMarked
package org.dl4jdist.parallel.pipeline;

import org.jspecify.annotations.NullMarked;
