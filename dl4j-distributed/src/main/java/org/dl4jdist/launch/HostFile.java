package org.dl4jdist.launch;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.dl4jdist.collectives.rendezvous.Placement;
import org.dl4jdist.collectives.settings.Log;

/** Reads the host files of Open MPI, MPICH and DeepSpeed. */
public final class HostFile {
  /** The largest file, in bytes. */
  public static final int MAX_BYTES = 4 << 20;

  /** A name never starts with a dash, which ssh would take for an option. */
  private static final Pattern LINE =
      Pattern.compile(
          "(?<user>\\w[\\w.-]*+@)?"
              + "(?:(?<name>\\w[\\w.-]*+)|\\[(?<bracketed>[\\p{XDigit}:.]++)]"
              + "|(?<bare>\\p{XDigit}*+:\\p{XDigit}*+:[\\p{XDigit}:.]*+))"
              + "(?:(?::|\\s++slots\\s*+=\\s*+)(?<slots>\\d{1,5}))?"
              + "(?:\\s++max[-_]slots\\s*+=\\s*+\\d++)?");

  /**
   * A machine and its number of ranks.
   *
   * @param login what ssh takes: {@code name} or {@code user@name}
   */
  public record Host(String login, int slots) {
    String name() {
      return login.substring(login.indexOf('@') + 1);
    }
  }

  private HostFile() {}

  /**
   * Returns the hosts in the order of their first lines. A host's lines add up.
   *
   * @param defaultSlots the ranks for a line that gives no number
   * @throws IllegalArgumentException naming the line that is wrong
   */
  public static List<Host> read(Path file, int defaultSlots) throws IOException {
    byte[] bytes;
    try (InputStream in = Files.newInputStream(file)) {
      bytes = in.readNBytes(MAX_BYTES + 1);
    }
    if (bytes.length > MAX_BYTES) {
      throw new IllegalArgumentException(file + " is past a host file's limit of 4 MiB");
    }
    List<String> lines =
        new String(bytes, StandardCharsets.UTF_8).replace("\uFEFF", "").lines().toList();
    Map<String, Integer> slots = new LinkedHashMap<>();
    long total = 0;
    for (int i = 0; i < lines.size(); i++) {
      String line = lines.get(i).split("#", 2)[0].strip();
      if (!line.isEmpty()) {
        Host host = parse(line, defaultSlots, file + ":" + (i + 1));
        slots.merge(host.login(), host.slots(), Integer::sum);
        total += host.slots();
      }
    }
    if (total < 1 || total > Placement.MAX_SIZE) {
      throw new IllegalArgumentException(
          "%s has %d slots, but a job has 1 to %d ranks"
              .formatted(file, total, Placement.MAX_SIZE));
    }
    return slots.entrySet().stream().map(host -> new Host(host.getKey(), host.getValue())).toList();
  }

  private static Host parse(String line, int defaultSlots, String where) {
    Matcher match = LINE.matcher(line);
    if (match.matches()) {
      StringBuilder login = new StringBuilder();
      for (String part : List.of("user", "name", "bracketed", "bare")) {
        login.append(match.group(part) == null ? "" : match.group(part));
      }
      String given = match.group("slots");
      int slots = given == null ? defaultSlots : Integer.parseInt(given);
      if (slots > 0) {
        return new Host(login.toString(), slots);
      }
    }
    throw new IllegalArgumentException(
        "%s: '%.80s' is not 'host', 'host:4' or 'host slots=4', with at least one slot"
            .formatted(where, Log.printable(line)));
  }
}
