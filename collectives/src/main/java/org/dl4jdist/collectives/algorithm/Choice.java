package org.dl4jdist.collectives.algorithm;

import java.util.Locale;

/**
 * How a call is run, the same on all ranks.
 *
 * @param channels the copies of the algorithm that share the data; a tree's has up to four {@link
 *     Schedule.Channel}s, and the others' one
 * @param micros the predicted time, for the largest size that gets this very choice
 * @param reason what it was compared with, or which variable forced it
 */
public record Choice(
    Algorithm algorithm, Protocol protocol, int channels, double micros, String reason) {
  @Override
  public String toString() {
    return String.format(
        Locale.ROOT,
        "%s, %s, %d channel%s, predicted %.1f us (%s)",
        algorithm.label(),
        protocol.label(),
        channels,
        channels == 1 ? "" : "s",
        micros,
        reason);
  }
}
