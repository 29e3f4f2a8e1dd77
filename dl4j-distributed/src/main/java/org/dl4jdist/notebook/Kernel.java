package org.dl4jdist.notebook;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** The IJava kernel, if this JVM is one or is one's child. It is reached by reflection alone. */
final class Kernel {
  /** In a kernel's child, the property that names the directory for its pictures. */
  static final String PICTURES = "dl4jdist.pictures";

  private static final String[] SVG = {"image/svg+xml"};
  private static final @Nullable Class<?> DISPLAY = findDisplay();

  private Kernel() {}

  private static @Nullable Class<?> findDisplay() {
    try {
      Class<?> main = Class.forName("io.github.spencerpark.ijava.IJava");
      // A child has the kernel's jar on its class path, but no running kernel.
      return main.getMethod("getKernelInstance").invoke(null) == null
          ? null
          : Class.forName("io.github.spencerpark.ijava.runtime.Display");
    } catch (ReflectiveOperationException | LinkageError absent) {
      return null;
    }
  }

  static boolean isPresent() {
    return System.getProperty(PICTURES) != null || DISPLAY != null;
  }

  /** A cell shows an exception without its cause, so there the cause's stack goes in the text. */
  static String describe(Throwable thrown) {
    if (!isPresent()) {
      return thrown.toString();
    }
    var trace = new StringWriter();
    thrown.printStackTrace(new PrintWriter(trace));
    return trace.toString().strip();
  }

  /** A picture in the running cell that can be drawn again in its place. */
  static final class Picture {
    private final String name = UUID.randomUUID().toString();
    private @Nullable Object id;
    private String latest = "";

    void show(String svg) {
      if (svg.equals(latest)) {
        return;
      }
      latest = svg;
      if (DISPLAY == null) {
        handToParent(Path.of(System.getProperty(PICTURES)), svg);
        return;
      }
      try {
        if (id == null) {
          id = DISPLAY.getMethod("display", Object.class, String[].class).invoke(null, svg, SVG);
        } else {
          DISPLAY
              .getMethod("updateDisplay", String.class, Object.class, String[].class)
              .invoke(null, id, svg, SVG);
        }
      } catch (ReflectiveOperationException e) {
        throw new IllegalStateException("This kernel could not show a picture", e);
      }
    }

    private void handToParent(Path pictures, String svg) {
      try {
        Path draft = Files.writeString(pictures.resolve(name), svg);
        Files.move(draft, pictures.resolve(name + ".svg"), StandardCopyOption.ATOMIC_MOVE);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }
}
