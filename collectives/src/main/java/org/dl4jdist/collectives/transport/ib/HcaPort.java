package org.dl4jdist.collectives.transport.ib;

/**
 * An active port of a host channel adapter, and its address.
 *
 * @param roce whether it is on Ethernet, where it is reached by GID; on InfiniBand it is by LID
 * @param numaNode the node that the adapter is attached to, or -1
 */
record HcaPort(String device, int number, boolean roce, int lid, Gid gid, int numaNode) {
  @Override
  public String toString() {
    return device + ":" + number;
  }
}
