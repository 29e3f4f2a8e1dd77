/**
 * Internal. What joins the GPUs, NICs and CPUs of one machine, and the rings that suit it.
 *
 * <p>Detection, NCCL's XML, {@code nvidia-smi}'s matrix and the built-in machines all produce the
 * same tree of elements, which {@link org.dl4jdist.collectives.topology.Topology} interprets.
 * Bandwidths are in GB/s, in one direction.
 */
@NullMarked
package org.dl4jdist.collectives.topology;

import org.jspecify.annotations.NullMarked;
