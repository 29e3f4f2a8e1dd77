/**
 * Internal. Starts the ranks of a job as JVMs, here or over ssh, and sees them to their end.
 *
 * <p>A {@link org.dl4jdist.launch.Launcher} makes attempts at a {@link org.dl4jdist.launch.Job}. In
 * an attempt, one supervisor watches children: this node's ranks, or one ssh client for each host.
 * Behind each client an agent supervises that host's ranks in the same way.
 */
@NullMarked
package org.dl4jdist.launch;

import org.jspecify.annotations.NullMarked;
