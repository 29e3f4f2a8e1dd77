/**
 * Internal. The CUDA driver, reached through JCuda: devices, memory, streams, events and kernels.
 *
 * <p>Both JCuda and the driver are optional. {@link org.dl4jdist.collectives.cuda.Cuda} is the way
 * in, and no other class here is loaded until it has found them. The driver's state belongs to the
 * process, so this package, unlike the others, keeps some in static fields.
 */
@NullMarked
package org.dl4jdist.collectives.cuda;

import org.jspecify.annotations.NullMarked;
