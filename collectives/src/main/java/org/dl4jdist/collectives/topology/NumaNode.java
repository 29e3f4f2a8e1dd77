package org.dl4jdist.collectives.topology;

import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;

/**
 * A NUMA node.
 *
 * @param affinity has bit i set if logical CPU i belongs to it; 0 if the source does not say
 */
public record NumaNode(int id, BigInteger affinity) {
  /** The most logical CPUs that Linux can be built for. */
  static final int MAX_CPUS = 8192;

  /** Returns the number of logical CPUs. */
  public int cpus() {
    return affinity.bitCount();
  }

  /** Returns the CPUs in the form {@code 0-11,24-35}. */
  public String cpuList() {
    List<String> ranges = new ArrayList<>();
    int first = 0;
    for (int cpu = 0; cpu <= affinity.bitLength(); cpu++) {
      if (!affinity.testBit(cpu)) {
        if (first < cpu) {
          ranges.add(first == cpu - 1 ? "" + first : first + "-" + (cpu - 1));
        }
        first = cpu + 1;
      }
    }
    return String.join(",", ranges);
  }

  /** Reads the form of {@link #cpuList}; throws NumberFormatException on anything else. */
  static BigInteger parseList(String list) {
    BigInteger mask = BigInteger.ZERO;
    for (String range : list.split(",", -1)) {
      String[] ends = range.split("-", 2);
      int first = Integer.parseInt(ends[0]);
      int last = Integer.parseInt(ends[ends.length - 1]);
      if (last < first || last >= MAX_CPUS) {
        throw new NumberFormatException(range);
      }
      mask = mask.or(BigInteger.ONE.shiftLeft(last + 1).subtract(BigInteger.ONE.shiftLeft(first)));
    }
    return mask;
  }

  /** Reads hexadecimal words of 32 bits, highest first; throws NumberFormatException otherwise. */
  static BigInteger parseMask(String words) {
    String[] each = words.split(",", -1);
    if (each.length > MAX_CPUS / Integer.SIZE) {
      throw new NumberFormatException("too many words");
    }
    BigInteger mask = BigInteger.ZERO;
    for (String word : each) {
      long bits = Integer.toUnsignedLong(Integer.parseUnsignedInt(word.strip(), 16));
      mask = mask.shiftLeft(Integer.SIZE).or(BigInteger.valueOf(bits));
    }
    return mask;
  }

  static String formatMask(BigInteger mask) {
    List<String> words = new ArrayList<>();
    for (int word = Math.max(0, mask.bitLength() - 1) / Integer.SIZE; word >= 0; word--) {
      words.add("%08x".formatted(mask.shiftRight(word * Integer.SIZE).intValue()));
    }
    return String.join(",", words);
  }
}
