/**
 * Opens a {@link org.dl4jdist.collectives.Communicator} with the backend that the settings name:
 * the built-in engine, MPI, NCCL, or one from another jar.
 */
@NullMarked
package org.dl4jdist.collectives.backend;

import org.jspecify.annotations.NullMarked;
