/**
 * What the engine asks of an executor, and what it lends one.
 *
 * <p>Internal.
 */
@NullMarked
package org.dl4jdist.collectives.executor;

import org.jspecify.annotations.NullMarked;
