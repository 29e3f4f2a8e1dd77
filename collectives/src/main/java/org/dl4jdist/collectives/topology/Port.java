package org.dl4jdist.collectives.topology;

/**
 * One port of a NIC.
 *
 * @param name the verbs device or the network interface
 * @param number its number within that device, from 1
 */
public record Port(String name, int number, String busId, Seat seat, double bandwidth)
    implements Endpoint {}
