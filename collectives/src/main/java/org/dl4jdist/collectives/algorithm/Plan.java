package org.dl4jdist.collectives.algorithm;

/**
 * A choice, with this rank's share of it. A planner returns the same {@code Schedule} object for
 * all sizes that run alike, so an executor may keep its compiled form by identity.
 */
public record Plan(Choice choice, Schedule schedule) {}
