/**
 * The built-in communicator: the order of calls, the progress engine, and the checks that ranks
 * agree.
 *
 * <p>Internal.
 */
@NullMarked
package org.dl4jdist.collectives.engine;

import org.jspecify.annotations.NullMarked;
