package org.dl4jdist.collectives.algorithm;

/**
 * What an algorithm asks of any machine. Amounts of data are multiples of the call's size: the
 * length of its larger array.
 *
 * @param latency the messages that must follow one another
 * @param messages how many the busiest rank sends in a round
 * @param sent the data that the busiest rank sends, or receives if that is more
 * @param crossing the data that leaves the busiest node, or enters it if that is more
 * @param passes the data that the busiest rank reads, adds and writes; see {@link #pass}
 */
record Cost(
    Latency latency, double messages, double sent, double crossing, double passes, Flow flow) {

  /** The critical path, in hops inside nodes and between them. */
  record Latency(double local, double network) {
    /** Returns so many hops, of which as many as {@code crossings} leave a node. */
    static Latency of(double hops, double crossings) {
      return new Latency(hops - crossings, crossings);
    }

    double hops() {
      return local + network;
    }
  }

  /** How the data moves. */
  enum Flow {
    /** Along the rings that were found, with every rank busy at every hop. */
    RING,
    /** Down a chain or tree, whose far end idles until the first slice has made every hop. */
    PIPELINE,
    /** Like a pipeline, but between any two ranks, whatever joins them. */
    BRANCHES,
    /** Between any two ranks, whatever joins them, with every rank busy at every hop. */
    PAIRS
  }

  /**
   * Returns the passes over memory of one step. A copy makes one for each destination. A reduction
   * loads each source, adds all but the first, and stores to each destination. A FLOAT sum needs
   * fewer, but one plan serves all types.
   */
  static double pass(int sources, int destinations) {
    return sources == 1 ? destinations : 2.0 * sources - 1 + destinations;
  }

  /** Returns the base-2 logarithm, rounded up. */
  static int log2(int n) {
    return Integer.SIZE - Integer.numberOfLeadingZeros(n - 1);
  }
}
