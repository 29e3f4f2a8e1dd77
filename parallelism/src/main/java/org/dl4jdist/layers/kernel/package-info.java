/**
 * The mathematics of the layers that tensor parallelism can split, written once. A {@link
 * org.dl4jdist.layers.kernel.Kernel} computes one rank's part of a layer; a whole layer is the part
 * of a group of one. Kernels use ND4J and {@link org.dl4jdist.math}, so they run on any backend.
 *
 * <p>Internal: not public API, and may change in any release.
 */
@NullMarked
package org.dl4jdist.layers.kernel;

import org.jspecify.annotations.NullMarked;
