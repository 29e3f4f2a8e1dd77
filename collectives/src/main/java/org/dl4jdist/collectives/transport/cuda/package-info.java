/**
 * Internal. Connections that a kernel drives: FIFOs in a peer GPU's memory, and the pinning that
 * puts any other transport's FIFO within a kernel's reach.
 */
@NullMarked
package org.dl4jdist.collectives.transport.cuda;

import org.jspecify.annotations.NullMarked;
