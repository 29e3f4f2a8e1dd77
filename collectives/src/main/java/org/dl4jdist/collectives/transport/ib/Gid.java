package org.dl4jdist.collectives.transport.ib;

import java.util.Optional;

/**
 * An entry in a port's table of global addresses.
 *
 * @param prefix the upper 64 bits
 * @param id the lower 64 bits
 * @param version2 whether it speaks RoCE v2, which runs over UDP and so crosses routers
 */
record Gid(int index, long prefix, long id, boolean version2) {
  /** Parses sysfs's form. An unused entry has no id. */
  static Optional<Gid> parse(int index, String text, String type) {
    if (!text.matches("\\p{XDigit}{4}(:\\p{XDigit}{4}){7}")) {
      return Optional.empty();
    }
    String digits = text.replace(":", "");
    long prefix = Long.parseUnsignedLong(digits.substring(0, 16), 16);
    long id = Long.parseUnsignedLong(digits.substring(16), 16);
    return id == 0
        ? Optional.empty()
        : Optional.of(new Gid(index, prefix, id, type.contains("v2")));
  }

  /**
   * Higher is better: RoCE v2 above all, then a routable IPv4 address, then a routable IPv6 one.
   */
  int merit() {
    boolean ipv4 = prefix == 0 && id >>> 32 == 0xffff;
    boolean linkLocal = ipv4 ? ((id >>> 16) & 0xffff) == 0xa9fe : prefix >>> 54 == 0xfe80 >>> 6;
    return (version2 ? 4 : 0) + (linkLocal ? 0 : ipv4 ? 2 : 1);
  }
}
