package org.dl4jdist.report;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.LongStream;

/** Builds HTML or SVG. Every string that is put into a format is escaped, so names stay text. */
final class Markup {
  private final StringBuilder text = new StringBuilder();

  /** Opens a picture, with its own white ground so that it also shows on a dark page. */
  static Markup svg(int width, int height, String label) {
    return new Markup()
        .add("<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d %d'", width, height)
        .add(" width='%d' height='%d' role='img' aria-label='%s'", width, height, label)
        .add(" font-family='sans-serif' font-size='12' fill='#222'>")
        .add("<rect width='%d' height='%d' fill='white'/>\n", width, height);
  }

  @SuppressWarnings("AnnotateFormatMethod") // The annotation would be a dependency.
  Markup add(String format, Object... values) {
    Object[] safe =
        Arrays.stream(values).map(value -> value instanceof String s ? escape(s) : value).toArray();
    text.append(String.format(Locale.ROOT, format, safe));
    return this;
  }

  /** Adds what another {@code Markup} has made. */
  Markup embed(String markup) {
    text.append(markup);
    return this;
  }

  private static String escape(String name) {
    var escaped = new StringBuilder();
    name.codePoints()
        .forEach(
            c -> {
              // XML cannot carry these at all, escaped or not.
              if (c < ' ' || (c >= 0xD800 && c <= 0xDFFF) || c == 0xFFFE || c == 0xFFFF) {
                escaped.append('?');
              } else if (c > '~' || "<>&'\"".indexOf(c) >= 0) {
                escaped.append("&#").append(c).append(';');
              } else {
                escaped.append((char) c);
              }
            });
    return escaped.toString();
  }

  /**
   * Returns a few round, evenly spaced numbers, from at most {@code min} to at least {@code max}.
   */
  static List<Double> ticks(double min, double max) {
    double rough = (max > min ? max / 5 - min / 5 : Math.max(1, Math.abs(max)));
    double unit = Math.pow(10, Math.floor(Math.log10(rough)));
    double step = unit * (rough <= unit ? 1 : rough <= 2 * unit ? 2 : rough <= 5 * unit ? 5 : 10);
    long first = (long) Math.floor(min / step);
    long last = Math.max(first + 1, (long) Math.ceil(max / step));
    return LongStream.rangeClosed(first, last).limit(12).mapToObj(i -> (double) i * step).toList();
  }

  /** Returns a number with no more digits than a reader wants. */
  static String number(double value) {
    if (!(Math.abs(value) < 1e7)) {
      return String.format(Locale.ROOT, "%.2g", value);
    }
    var digits = new MathContext(4);
    return BigDecimal.valueOf(value).round(digits).stripTrailingZeros().toPlainString();
  }

  @Override
  public String toString() {
    return text.toString();
  }
}
