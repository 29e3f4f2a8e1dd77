/**
 * Internal. Decides how a collective runs, without running it.
 *
 * <p>An algorithm is a pure function from a rank and a {@link
 * org.dl4jdist.collectives.algorithm.Layout} to a {@link
 * org.dl4jdist.collectives.algorithm.Schedule}, with a closed-form cost. The {@link
 * org.dl4jdist.collectives.algorithm.Planner} picks the cheapest for each call, the same on all
 * ranks. A <em>lane</em> is one copy of an algorithm that carries its own share of the data over
 * its own ring and connections; it is what NCCL's variables call a channel.
 */
@NullMarked
package org.dl4jdist.collectives.algorithm;

import org.jspecify.annotations.NullMarked;
