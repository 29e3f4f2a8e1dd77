package org.dl4jdist.parallel.step;

import org.dl4jdist.parallel.network.Unit;

/**
 * One use of a unit's parameters. Units with none have no visits. Data ranks make the same visits
 * in the same order, whether or not they have examples.
 *
 * @param writesGradient whether this is a backward pass of a trainable unit
 * @param first whether no earlier visit of the step writes this unit's gradient
 * @param last whether the step does not visit this unit again
 */
public record Visit(Unit unit, boolean writesGradient, boolean first, boolean last) {}
