/**
 * The transport over InfiniBand and RoCE: RDMA writes from the sender's FIFO into the receiver's,
 * through libibverbs.
 *
 * <p>Internal.
 */
@NullMarked
package org.dl4jdist.collectives.transport.ib;

import org.jspecify.annotations.NullMarked;
