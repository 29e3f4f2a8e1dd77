package org.dl4jdist.collectives.rendezvous;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * A store on a shared file system. Each key is a file {@code <path>.<key>} that is replaced by a
 * rename, so it needs no locks, which many network file systems lack.
 */
public final class FileStore implements Store {
  private final Path path;
  private final Path directory;
  private final Set<Path> written = ConcurrentHashMap.newKeySet();

  /** Creates a store whose files lie beside {@code path}. */
  public FileStore(Path path) {
    this.path = path.toAbsolutePath();
    this.directory = Objects.requireNonNullElse(this.path.getParent(), this.path);
  }

  @Override
  public void set(String key, byte[] value) throws IOException {
    Files.createDirectories(directory);
    Path draft = Files.createTempFile(directory, ".dl4j-dist", null);
    try {
      Files.move(Files.write(draft, value), file(key), StandardCopyOption.ATOMIC_MOVE);
      written.add(file(key));
    } finally {
      Files.deleteIfExists(draft);
    }
  }

  @Override
  public Optional<byte[]> get(String key, Duration wait) throws IOException {
    return Polling.until(wait, () -> read(file(key)));
  }

  /** Deletes the files that this rank wrote. */
  @Override
  public void close() throws IOException {
    for (Path file : written) {
      Files.deleteIfExists(file);
    }
    written.clear();
  }

  @SuppressWarnings("StreamResourceLeak") // It is closed at once.
  private Optional<byte[]> read(Path file) throws IOException {
    try {
      // NFS remembers that a file was missing until its directory is opened again.
      Files.newDirectoryStream(directory).close();
      try (InputStream in = Files.newInputStream(file)) {
        byte[] value = in.readNBytes(MAX_VALUE_BYTES + 1);
        if (value.length > MAX_VALUE_BYTES) {
          throw new IOException(file + " is past the limit of " + MAX_VALUE_BYTES + " bytes");
        }
        return Optional.of(value);
      }
    } catch (NoSuchFileException e) {
      return Optional.empty();
    }
  }

  private Path file(String key) {
    return Path.of(path + "." + URLEncoder.encode(key, UTF_8));
  }

  @Override
  public String toString() {
    return "the file " + path;
  }
}
