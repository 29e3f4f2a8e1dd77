/**
 * The transport between ranks of one machine: both ends map the same FIFO.
 *
 * <p>Internal.
 */
@NullMarked
package org.dl4jdist.collectives.transport.shm;

import org.jspecify.annotations.NullMarked;
