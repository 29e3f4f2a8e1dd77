package org.dl4jdist.cli;

import com.sun.jna.NativeLibrary;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import org.dl4jdist.launch.BlasKernels;
import org.nd4j.linalg.factory.Nd4j;

/** What the doctor checks of ND4J: that a backend loads, and that its BLAS suits the processor. */
final class MathChecks {
  private static final Set<String> AVX512_KERNELS =
      Set.of("skylakex", "cooperlake", "sapphirerapids");
  private static final Set<String> AVX2_KERNELS = Set.of("haswell", "zen");

  private MathChecks() {}

  static List<Finding> examine() {
    List<Finding> findings = new ArrayList<>();
    try {
      String backend = Nd4j.getBackend().getClass().getSimpleName();
      Nd4j.ones(2, 2).mmul(Nd4j.ones(2, 2)).close();
      findings.add(Finding.ok("ND4J", backend + " on Java " + Runtime.version().feature()));
    } catch (RuntimeException | LinkageError e) {
      Throwable cause = e.getCause() == null ? e : e.getCause();
      return List.of(
          Finding.fail(
              "ND4J",
              cause.toString(),
              "Put nd4j-native or nd4j-cuda for this platform on the class path."));
    }
    List<String> flags = BlasKernels.flags(Path.of("/proc/cpuinfo"));
    openBlasKernel().ifPresent(kernel -> findings.add(blas(kernel, flags)));
    return findings;
  }

  /** The bundled OpenBLAS falls back to an old kernel on a processor that is newer than it. */
  static Finding blas(String kernel, List<String> processorFlags) {
    String name = kernel.toLowerCase(Locale.ROOT);
    String text = "OpenBLAS uses its " + kernel + " kernel";
    if (AVX512_KERNELS.contains(name)) {
      return Finding.ok("BLAS", text);
    }
    Optional<String> better = BlasKernels.forFlags(processorFlags);
    if (better.isPresent()) {
      return Finding.warn(
          "BLAS",
          text + " on a processor with AVX-512",
          "`dl4j-dist run` sees to this. For other launchers, set on this node: OPENBLAS_CORETYPE="
              + better.get());
    }
    return processorFlags.containsAll(List.of("avx2", "fma")) && !AVX2_KERNELS.contains(name)
        ? Finding.warn(
            "BLAS", text + " on a processor with AVX2", "export OPENBLAS_CORETYPE=Haswell")
        : Finding.ok("BLAS", text);
  }

  /** Asks the very library that ND4J has loaded. */
  private static Optional<String> openBlasKernel() {
    try {
      return Files.readAllLines(Path.of("/proc/self/maps")).stream()
          .filter(mapping -> mapping.matches(".*/libopenblas[^/]*"))
          .findFirst()
          .map(mapping -> NativeLibrary.getInstance(mapping.substring(mapping.indexOf('/'))))
          .map(
              library ->
                  library.getFunction("openblas_get_corename").invokeString(new Object[0], false));
    } catch (IOException | UnsatisfiedLinkError e) {
      return Optional.empty();
    }
  }
}
