package org.dl4jdist.notebook;

import java.io.IOException;
import java.net.URISyntaxException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.RankFailedException;
import org.dl4jdist.launch.Failure;
import org.dl4jdist.launch.Job;
import org.dl4jdist.launch.Launcher;
import org.dl4jdist.launch.Node;
import org.dl4jdist.launch.Program;
import org.jspecify.annotations.Nullable;

/** One job of child JVMs, from the side of the JVM that starts them. */
final class Children implements AutoCloseable {
  private static final Pattern BLAMED = Pattern.compile("Rank (\\d{1,9}) ");

  private final int size;
  private final Map<String, String> variables;
  private final List<String> jvmFlags;
  private final Folder folder = Folder.create();
  private final Thread atExit = new Thread(folder::delete, "dl4j-dist-cleanup");

  Children(int size, Map<String, String> variables, List<String> jvmFlags) throws IOException {
    this.size = size;
    this.variables = variables;
    this.jvmFlags = jvmFlags;
    Runtime.getRuntime().addShutdownHook(atExit);
  }

  <T extends @Nullable Object> List<T> call(Ranks.RankFunction<T> function)
      throws IOException, InterruptedException {
    ClassLoader loader = Parcel.pack(function, folder);
    List<String> flags = new ArrayList<>(jvmFlags);
    if (Kernel.isPresent()) {
      flags.add("-D" + Kernel.PICTURES + "=" + folder.pictures());
    }
    var program =
        new Program(
            ChildMain.class.getName(), List.of(folder.root().toString()), classPath(loader), flags);
    Optional<Failure> failure;
    try (var screen = new Screen(folder.pictures())) {
      var job = new Job(program, Node.alone(size), variables, Job.Options.DEFAULT);
      failure = new Launcher(screen.terminal(), 0).run(job);
      screen.showPictures();
    }
    if (failure.isPresent()) {
      String report = failure.get().report();
      Matcher blamed = BLAMED.matcher(report);
      throw blamed.lookingAt()
          ? new RankFailedException(Integer.parseInt(blamed.group(1)), report, null)
          : new DistributedException(report);
    }
    List<T> results = new ArrayList<>();
    for (int rank = 0; rank < size; rank++) {
      results.add(result(rank, loader));
    }
    return Collections.unmodifiableList(results);
  }

  @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"}) // The function returned it.
  private <T extends @Nullable Object> T result(int rank, ClassLoader loader) throws IOException {
    if (!Files.exists(folder.result(rank))) {
      throw new RankFailedException(rank, "Rank " + rank + " exited without a result.", null);
    }
    try (var in = Files.newInputStream(folder.result(rank))) {
      return (T) Folder.objects(in, loader).readObject();
    } catch (ClassNotFoundException e) {
      throw new IOException("Rank " + rank + "'s result is of a class that is unknown here", e);
    }
  }

  /**
   * Returns what a kernel or a build tool has loaded besides this JVM's own class path. It goes
   * ahead of that, so that a kernel's copies of common libraries do not hide the user's.
   */
  private List<String> classPath(ClassLoader innermost) throws IOException {
    Set<String> entries = new LinkedHashSet<>(List.of(folder.classes().toString()));
    for (ClassLoader loader = innermost; loader != null; loader = loader.getParent()) {
      for (URL url : loader instanceof URLClassLoader known ? known.getURLs() : new URL[0]) {
        try {
          if (url.getProtocol().equals("file")) {
            entries.add(Path.of(url.toURI()).toString());
          }
        } catch (URISyntaxException e) {
          throw new IOException("The class path has an entry that is no file: " + url, e);
        }
      }
    }
    return List.copyOf(entries);
  }

  @Override
  public void close() {
    folder.delete();
    try {
      Runtime.getRuntime().removeShutdownHook(atExit);
    } catch (IllegalStateException exiting) {
      // The hook finds nothing left.
    }
  }
}
