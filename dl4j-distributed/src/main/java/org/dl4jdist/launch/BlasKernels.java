package org.dl4jdist.launch;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Picks OpenBLAS's kernels by what the processor can do. The OpenBLAS in ND4J goes by a table of
 * models from 2021, and so leaves AVX-512 unused on later ones, such as AMD's from Zen 4 on.
 */
public final class BlasKernels {
  static final String VARIABLE = "OPENBLAS_CORETYPE";

  private static final List<String> AVX_512 =
      List.of("avx512f", "avx512cd", "avx512dq", "avx512bw", "avx512vl");

  private BlasKernels() {}

  /** Returns the kernels for a processor with these flags, as in {@code /proc/cpuinfo}. */
  public static Optional<String> forFlags(List<String> flags) {
    return flags.containsAll(AVX_512) ? Optional.of("SkylakeX") : Optional.empty();
  }

  /** Returns a value for {@link #VARIABLE}, or nothing where OpenBLAS is left to choose. */
  static Optional<String> forProcessor(Path cpuinfo) {
    return forFlags(flags(cpuinfo));
  }

  /** Returns the first processor's flags, or none if the file has none or cannot be read. */
  public static List<String> flags(Path cpuinfo) {
    try (Stream<String> lines = Files.lines(cpuinfo, StandardCharsets.ISO_8859_1)) {
      return lines
          .filter(line -> line.startsWith("flags"))
          .findFirst()
          .map(line -> List.of(line.split("\\s+")))
          .orElse(List.of());
    } catch (IOException | UncheckedIOException unknown) {
      return List.of();
    }
  }
}
