/**
 * Runs schedules and point-to-point messages on host memory, as state machines that never block.
 *
 * <p>Internal.
 */
@NullMarked
package org.dl4jdist.collectives.executor.host;

import org.jspecify.annotations.NullMarked;
