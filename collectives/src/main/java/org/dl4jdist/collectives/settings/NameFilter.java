package org.dl4jdist.collectives.settings;

import java.util.ArrayList;
import java.util.List;

/**
 * A filter on device names in NCCL's syntax: {@code eth,ib} takes names with these prefixes, a
 * leading {@code =} matches whole names, {@code ^} excludes, {@code ^=} does both, and {@code
 * mlx5_0:1} names one port.
 */
public final class NameFilter {
  /** The filter of an unset variable, which takes every name. */
  public static final NameFilter ANY = new NameFilter("", true, false, List.of());

  private static final int ANY_PORT = -1;

  private record Entry(String name, int port) {}

  private final String text;
  private final boolean exclude;
  private final boolean exact;
  private final List<Entry> entries;

  private NameFilter(String text, boolean exclude, boolean exact, List<Entry> entries) {
    this.text = text;
    this.exclude = exclude;
    this.exact = exact;
    this.entries = entries;
  }

  /**
   * Parses a filter.
   *
   * @throws IllegalArgumentException if it names nothing, or a port is not a number
   */
  public static NameFilter parse(String text) {
    boolean exclude = text.startsWith("^");
    String list = text.substring(exclude ? 1 : 0);
    boolean exact = list.startsWith("=");
    List<Entry> entries = new ArrayList<>();
    for (String item : list.substring(exact ? 1 : 0).split(",", -1)) {
      String[] parts = item.strip().split(":", 2);
      if (!parts[0].isEmpty()) {
        int port = parts.length == 1 ? ANY_PORT : Parsers.integer(0, 255).apply(parts[1]);
        entries.add(new Entry(parts[0], port));
      }
    }
    if (entries.isEmpty()) {
      throw new IllegalArgumentException("use a list of names, such as eth0,ib or ^docker");
    }
    return new NameFilter(text, exclude, exact, List.copyOf(entries));
  }

  /** Returns whether the filter takes every name because none was given. */
  public boolean isAny() {
    return entries.isEmpty();
  }

  /** Returns whether the filter takes a device that has no ports. */
  public boolean matches(String name) {
    return matches(name, ANY_PORT);
  }

  /** Returns whether the filter takes this port of a device. */
  public boolean matches(String name, int port) {
    for (Entry entry : entries) {
      boolean named = exact ? name.equals(entry.name()) : name.startsWith(entry.name());
      if (named && (port == ANY_PORT || entry.port() == ANY_PORT || entry.port() == port)) {
        return !exclude;
      }
    }
    return exclude;
  }

  @Override
  public String toString() {
    return text;
  }
}
