/**
 * Internal. The control plane: joining a job, small messages, authenticated data sockets,
 * heartbeats and abort. Every rank keeps one link to a coordinator, which runs beside rank 0, and
 * one thread that sleeps in a selector.
 */
@NullMarked
package org.dl4jdist.collectives.control;

import org.jspecify.annotations.NullMarked;
