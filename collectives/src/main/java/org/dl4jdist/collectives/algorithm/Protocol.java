package org.dl4jdist.collectives.algorithm;

/** How the two ends of a connection on a GPU learn that data has arrived. */
public enum Protocol {
  /** Data, a fence, then a counter: all of the bandwidth. The host always uses this. */
  SIMPLE("Simple"),
  /** A flag beside every four bytes of data: no fence, and half of the bandwidth. */
  LL("LL");

  private final String label;

  Protocol(String label) {
    this.label = label;
  }

  /** Returns the name in {@code NCCL_PROTO}. */
  public String label() {
    return label;
  }
}
