package org.dl4jdist.collectives.topology;

import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** PCI addresses, which sysfs, CUDA and NVML each spell in their own way. */
final class BusId {
  private static final Pattern FORM =
      Pattern.compile("(?:(\\p{XDigit}{1,8}):)?(\\p{XDigit}{2}:\\p{XDigit}{2}\\.\\p{XDigit})");

  private BusId() {}

  static boolean isValid(String text) {
    return FORM.matcher(text).matches();
  }

  /** Returns sysfs's spelling, such as {@code 0000:3b:00.0}. Other text is returned as it is. */
  static String normal(String text) {
    Matcher parts = FORM.matcher(text);
    if (!parts.matches()) {
      return text;
    }
    long domain = parts.group(1) == null ? 0 : Long.parseLong(parts.group(1), 16);
    return "%04x:%s".formatted(domain, parts.group(2).toLowerCase(Locale.ROOT));
  }

  /** Returns the n-th made-up address, for a source that gives none. They sort in that order. */
  static String invented(int n) {
    return "ffff:%02x:%02x.0".formatted(n / 32, n % 32);
  }
}
