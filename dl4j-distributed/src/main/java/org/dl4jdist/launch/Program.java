package org.dl4jdist.launch;

import java.util.List;

/**
 * What each rank runs.
 *
 * @param main the name of a class, or the path of a {@code .java} file
 * @param classPath entries that go ahead of the launcher's own class path
 * @param jvmFlags flags that go after the launcher's, and so override them
 */
public record Program(
    String main, List<String> arguments, List<String> classPath, List<String> jvmFlags) {
  /** Copies the lists. */
  public Program {
    arguments = List.copyOf(arguments);
    classPath = List.copyOf(classPath);
    jvmFlags = List.copyOf(jvmFlags);
  }
}
