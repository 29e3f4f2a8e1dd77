/**
 * A user's model as a graph of units, each with a forward and a backward pass over parameters that
 * it is lent. This is the only code that knows DL4J's internals.
 *
 * <p>Internal: not public API, and may change in any release.
 */
@NullMarked
package org.dl4jdist.parallel.network;

import org.jspecify.annotations.NullMarked;
