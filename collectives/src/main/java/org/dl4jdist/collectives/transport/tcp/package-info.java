/**
 * The transport that works everywhere: a socket between the sender's FIFO and the receiver's.
 *
 * <p>Internal.
 */
@NullMarked
package org.dl4jdist.collectives.transport.tcp;

import org.jspecify.annotations.NullMarked;
