package org.dl4jdist.collectives.backend.foreign;

import com.sun.jna.NativeLibrary;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.settings.Log;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;

/** Finds a backend's shared library. */
public final class Libraries {
  private Libraries() {}

  /**
   * Loads the file that the variable names. If it is unset, tries each name in the {@code lib}
   * beside each folder on {@code PATH} that has the program, in the active conda environment, and
   * wherever the system's loader looks.
   *
   * @param symbol a function that the right library has
   * @param program a program that is installed with the library, if there is one
   * @throws DistributedException saying what was sought, where, and how to point to it
   */
  public static NativeLibrary load(
      Settings settings,
      Variable<Optional<String>> variable,
      List<String> names,
      String symbol,
      Optional<String> program) {
    Optional<String> given = settings.get(variable);
    List<Path> folders = folders(settings, program);
    List<String> candidates = new ArrayList<>();
    for (Path folder : folders) {
      names.stream()
          .map(folder::resolve)
          .filter(Files::exists)
          .forEach(file -> candidates.add(file.toString()));
    }
    candidates.addAll(names);
    List<String> reasons = new ArrayList<>();
    for (String candidate : given.map(List::of).orElse(candidates)) {
      try {
        NativeLibrary library = NativeLibrary.getInstance(candidate);
        library.getFunction(symbol);
        return library;
      } catch (UnsatisfiedLinkError e) {
        reasons.add(Log.printable(reason(e)));
      }
    }
    String sought =
        given
            .map(file -> Log.printable(file) + ", which " + variable + " names")
            .orElse(
                "any of %s from %s or the loader's path (LD_LIBRARY_PATH, ld.so.conf)"
                    .formatted(names, folders));
    throw new DistributedException(
        ("Rank %d could not load %s: %s. Install the library, or set %s to its full path. If it needs"
                + " newer system libraries, put its folder on LD_LIBRARY_PATH.")
            .formatted(settings.rank(), sought, String.join("; ", reasons), variable));
  }

  /** Returns whether a library, or one that it is linked to, has a symbol. */
  public static boolean has(NativeLibrary library, String symbol) {
    try {
      library.getGlobalVariableAddress(symbol);
      return true;
    } catch (UnsatisfiedLinkError e) {
      return false;
    }
  }

  /** JNA's first line only repeats the name; the loader's own words come next. */
  private static String reason(UnsatisfiedLinkError error) {
    List<String> lines = String.valueOf(error.getMessage()).lines().toList();
    return lines.get(Math.min(1, lines.size() - 1));
  }

  private static List<Path> folders(Settings settings, Optional<String> program) {
    List<Path> folders = new ArrayList<>();
    for (String folder : settings.text("PATH").orElse("").split(File.pathSeparator, -1)) {
      if (!folder.isEmpty()
          && program.isPresent()
          && Files.isExecutable(Path.of(folder, program.get()))) {
        folders.add(Path.of(folder).resolveSibling("lib"));
      }
    }
    settings.text("CONDA_PREFIX").ifPresent(prefix -> folders.add(Path.of(prefix, "lib")));
    return folders;
  }
}
