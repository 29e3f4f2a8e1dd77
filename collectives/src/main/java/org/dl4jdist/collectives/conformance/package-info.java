/**
 * Internal: the cases that every executor, transport and backend must pass, each checked against a
 * naive loop. They ship in the jar so that a machine with no test tools can run them.
 */
@NullMarked
package org.dl4jdist.collectives.conformance;

import org.jspecify.annotations.NullMarked;
