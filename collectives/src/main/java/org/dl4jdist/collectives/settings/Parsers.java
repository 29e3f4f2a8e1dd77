package org.dl4jdist.collectives.settings;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The syntax of plain values. Each parser's complaint says what it would have accepted. */
final class Parsers {
  private static final Pattern INTEGER = Pattern.compile("-?\\d{1,10}");
  private static final Pattern SECONDS = Pattern.compile("\\d{1,9}(\\.\\d{1,9})?");
  private static final Pattern BYTES = Pattern.compile("(?i)(\\d{1,10})(?:([KMG])(?:i?B)?)?");
  private static final List<String> NUMBERED_LEVELS = List.of("LOC", "PIX", "PXB", "PHB", "SYS");

  private Parsers() {}

  static Function<String, Boolean> flag() {
    return oneOf("0", "1", "false", "true").andThen(s -> s.equals("1") || s.equals("true"));
  }

  static Function<String, Integer> integer(int min, int max) {
    return text -> {
      long value = INTEGER.matcher(text).matches() ? Long.parseLong(text) : Long.MIN_VALUE;
      if (value < min || value > max) {
        throw new IllegalArgumentException("use a whole number from " + min + " to " + max);
      }
      return (int) value;
    };
  }

  static Function<String, Integer> bytes(int min, int max) {
    return text -> {
      Matcher size = BYTES.matcher(text);
      double value = -1;
      if (size.matches()) {
        String unit = size.group(2);
        int shift = unit == null ? 0 : 10 * (1 + "kmg".indexOf(lowerCase(unit)));
        value = Math.scalb(Double.parseDouble(size.group(1)), shift);
      }
      if (value < min || value > max) {
        throw new IllegalArgumentException(
            "use a number of bytes from " + min + " to " + max + ", such as 4194304 or 4M");
      }
      return (int) value;
    };
  }

  /** Accepts any of the words in any case, and returns it as it is spelled here. */
  static Function<String, String> oneOf(String... words) {
    return text -> {
      for (String word : words) {
        if (word.equalsIgnoreCase(text)) {
          return word;
        }
      }
      throw new IllegalArgumentException("the valid values are " + String.join(", ", words));
    };
  }

  static Duration seconds(String text) {
    long nanos =
        SECONDS.matcher(text).matches() ? new BigDecimal(text).movePointRight(9).longValue() : 0;
    if (nanos == 0) {
      throw new IllegalArgumentException("use a positive number of seconds, such as 600 or 0.5");
    }
    return Duration.ofNanos(nanos);
  }

  static String lowerCase(String text) {
    return text.toLowerCase(Locale.ROOT);
  }

  static Log.Level logLevel(String text) {
    String level = oneOf("NONE", "VERSION", "WARN", "INFO", "ABORT", "TRACE").apply(text);
    // NCCL orders ABORT between INFO and TRACE, and logs nothing more at it.
    return level.equals("ABORT") ? Log.Level.INFO : Log.Level.valueOf(level);
  }

  /** A path type, or the number by which older NCCL releases knew it. */
  static String pathLevel(String text) {
    if (text.matches("\\d")) {
      return NUMBERED_LEVELS.get(Math.min(Integer.parseInt(text), NUMBERED_LEVELS.size() - 1));
    }
    return oneOf("LOC", "NVL", "PIX", "PXB", "PHB", "SYS").apply(text);
  }
}
