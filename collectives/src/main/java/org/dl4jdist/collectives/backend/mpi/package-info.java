/**
 * Internal: collectives on host memory through Open MPI or an MPI with MPICH's binary interface.
 *
 * <p>MPI is initialised once a process, so here, alone in the library, some state is static.
 */
@NullMarked
package org.dl4jdist.collectives.backend.mpi;

import org.jspecify.annotations.NullMarked;
