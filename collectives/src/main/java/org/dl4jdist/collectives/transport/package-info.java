/**
 * Connections: one-way FIFOs laid out in memory, the seam that transports implement, and the
 * handshake that picks a transport for each pair of ranks.
 *
 * <p>Internal.
 */
@NullMarked
package org.dl4jdist.collectives.transport;

import org.jspecify.annotations.NullMarked;
