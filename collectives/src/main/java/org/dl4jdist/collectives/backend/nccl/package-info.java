/**
 * Internal: collectives on GPU memory through NCCL or RCCL. These libraries take no host memory, so
 * the built-in engine runs beside them for calls on the host, for start-up and for heartbeats.
 */
@NullMarked
package org.dl4jdist.collectives.backend.nccl;

import org.jspecify.annotations.NullMarked;
