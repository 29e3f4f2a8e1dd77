/**
 * Internal. The program in the folder that benchmarks/gpu-kit builds, which checks and measures the
 * collectives on real GPUs.
 */
@NullMarked
package org.dl4jdist.collectives.kit;

import org.jspecify.annotations.NullMarked;
