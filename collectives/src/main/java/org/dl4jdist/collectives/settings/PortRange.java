package org.dl4jdist.collectives.settings;

/**
 * The ports on which a rank may listen, both ends included.
 *
 * @param first the lowest port; 0 lets the system choose
 * @param last the highest port
 */
public record PortRange(int first, int last) {
  /** Any port that the system finds free. */
  public static final PortRange ANY = new PortRange(0, 0);

  static PortRange parse(String text) {
    if (text.matches("\\d{1,5}[-:]\\d{1,5}")) {
      String[] ends = text.split("[-:]", 2);
      var range = new PortRange(Integer.parseInt(ends[0]), Integer.parseInt(ends[1]));
      if (range.first >= 1 && range.first <= range.last && range.last <= 65535) {
        return range;
      }
    }
    throw new IllegalArgumentException("use two ports from 1 to 65535, such as 40000-40100");
  }

  @Override
  public String toString() {
    return first + "-" + last;
  }
}
