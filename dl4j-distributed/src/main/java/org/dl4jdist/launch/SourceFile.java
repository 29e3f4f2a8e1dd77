package org.dl4jdist.launch;

import com.sun.source.tree.ClassTree;
import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.util.JavacTask;
import java.io.File;
import java.io.IOException;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import javax.tools.JavaCompiler;
import javax.tools.StandardJavaFileManager;
import javax.tools.StandardLocation;
import javax.tools.ToolProvider;

/** Compiles a user's {@code .java} file, and the sources near it that it names, once for a node. */
final class SourceFile {
  private static final List<String> OPTIONS =
      List.of("-g", "-proc:none", "-nowarn", "-Xprefer:source", "-Xmaxerrs", "10");

  private SourceFile() {}

  /**
   * Returns the name of the class to run: the one named as the file is, or else the file's first.
   *
   * @throws IllegalArgumentException with the compiler's messages, if the file does not compile
   */
  static String compile(Path file, List<String> classPath, Path output) throws IOException {
    if (!Files.isRegularFile(file)) {
      throw new IllegalArgumentException("there is no file " + file);
    }
    JavaCompiler javac = ToolProvider.getSystemJavaCompiler();
    if (javac == null) {
      throw new IllegalArgumentException("running " + file + " needs a JDK, and this is a JRE");
    }
    var messages = new StringWriter();
    try (StandardJavaFileManager files =
        javac.getStandardFileManager(null, null, StandardCharsets.UTF_8)) {
      var source = files.getJavaFileObjects(file);
      var parser =
          (JavacTask) javac.getTask(new StringWriter(), files, null, OPTIONS, null, source);
      CompilationUnitTree unit = parser.parse().iterator().next();
      String prefix = unit.getPackageName() == null ? "" : unit.getPackageName() + ".";

      files.setLocationFromPaths(StandardLocation.CLASS_OUTPUT, List.of(output));
      files.setLocationFromPaths(StandardLocation.CLASS_PATH, expand(classPath));
      files.setLocationFromPaths(StandardLocation.SOURCE_PATH, sourceRoot(file, prefix));
      if (!javac.getTask(messages, files, null, OPTIONS, null, source).call()) {
        throw new IllegalArgumentException(
            file + " does not compile:\n" + messages.toString().strip());
      }
      return prefix + mainClass(unit, file);
    }
  }

  private static String mainClass(CompilationUnitTree unit, Path file) {
    List<String> names =
        unit.getTypeDecls().stream()
            .filter(ClassTree.class::isInstance)
            .map(type -> ((ClassTree) type).getSimpleName().toString())
            .toList();
    if (names.isEmpty()) {
      throw new IllegalArgumentException(file + " declares no class");
    }
    String stem = file.getFileName().toString().replaceFirst("\\.java$", "");
    return names.contains(stem) ? stem : names.get(0);
  }

  /** There is none when the file lies outside its package's folder, as a copied example may. */
  private static List<Path> sourceRoot(Path file, String packagePrefix) {
    Path absolute = file.toAbsolutePath().normalize();
    Path inPackage = Path.of(packagePrefix.replace('.', File.separatorChar) + file.getFileName());
    String whole = absolute.toString();
    return absolute.endsWith(inPackage)
        ? List.of(Path.of(whole.substring(0, whole.length() - inPackage.toString().length())))
        : List.of();
  }

  /**
   * The {@code java} command reads {@code lib/*} as every jar there; the compiler's API does not.
   */
  private static List<Path> expand(List<String> classPath) throws IOException {
    List<Path> paths = new ArrayList<>();
    for (String entry : classPath) {
      Path path = Path.of(entry.replaceFirst("\\*$", ""));
      if (entry.endsWith("*") && Files.isDirectory(path)) {
        try (Stream<Path> files = Files.list(path)) {
          files.filter(jar -> jar.toString().endsWith(".jar")).sorted().forEach(paths::add);
        }
      } else {
        paths.add(path);
      }
    }
    return paths;
  }
}
