package org.dl4jdist.cli;

import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.dl4jdist.collectives.control.Survey;
import org.dl4jdist.collectives.settings.Log;

/** What changed between two surveys of a job, as text. */
record StatusTable(Survey before, Survey now) {
  private static final String ROW = "%4s  %-16s %8s %10s %9s %8s  %s";

  /** The share of its time that a rank must wait less than the others to be the straggler. */
  private static final double STRAGGLER_MARGIN = 0.15;

  String render() {
    var ranks = new TreeSet<>(now.answers().keySet());
    ranks.addAll(now.silent());
    double total =
        ranks.stream().flatMap(r -> rate(r, Survey.SAMPLES).stream()).reduce(0.0, Double::sum);
    var text = new StringBuilder(format("%d ranks, %.0f samples/s%n%n", ranks.size(), total));
    text.append(row("RANK", "HOST", "STEP", "SAMPLES/S", "MEMORY", "WAITING", "IN"));
    for (int rank : ranks) {
      text.append(
          row(
              rank,
              fact(rank, Survey.HOST),
              fact(rank, Survey.STEP),
              rate(rank, Survey.SAMPLES).map(rate -> format("%.0f", rate)).orElse("-"),
              number(now, rank, Survey.MEMORY_BYTES).map(b -> (b >> 20) + " MiB").orElse("-"),
              waiting(rank).map(share -> format("%.0f%%", 100 * share)).orElse("-"),
              now.silent().contains(rank) ? "(does not answer)" : fact(rank, Survey.CALL)));
    }
    return text.append(format("%nStraggler: %s%n", straggler())).toString();
  }

  String stacks() {
    return now.answers().keySet().stream()
        .map(
            rank ->
                now.fact(rank, Survey.STACK).stream()
                    .flatMap(String::lines)
                    .map(frame -> format("    %s%n", Log.printable(frame.strip())))
                    .collect(Collectors.joining("", format("%nRank %d:%n", rank), "")))
        .collect(Collectors.joining());
  }

  /** Ranks move in step, so the slowest is the one that never has to wait. */
  private String straggler() {
    if (!now.silent().isEmpty()) {
      return "rank " + now.silent().get(0) + ", which does not answer";
    }
    List<Integer> ranks =
        now.answers().keySet().stream()
            .filter(rank -> waiting(rank).isPresent())
            .sorted(Comparator.comparing(rank -> waiting(rank).orElseThrow()))
            .toList();
    if (ranks.size() < 2) {
      return "none";
    }
    double least = waiting(ranks.get(0)).orElseThrow();
    double usual = waiting(ranks.get(ranks.size() / 2)).orElseThrow();
    return usual - least < STRAGGLER_MARGIN
        ? "none"
        : format(
            "rank %d, which waits %.0f%% of the time while a typical rank waits %.0f%%",
            ranks.get(0), 100 * least, 100 * usual);
  }

  private Optional<Double> waiting(int rank) {
    // A wait is counted when it ends, so a rank that is stuck in one call has counted nothing.
    Optional<String> call = now.fact(rank, Survey.CALL).filter(text -> !text.isEmpty());
    boolean stuck = call.isPresent() && call.equals(before.fact(rank, Survey.CALL));
    if (stuck && growth(rank, Survey.WAITED_NANOS).orElse(0L) == 0) {
      return Optional.of(1.0);
    }
    return rate(rank, Survey.WAITED_NANOS).map(nanos -> Math.min(1, nanos / 1e9));
  }

  /** The growth of a counter each second, by the rank's own clock. */
  private Optional<Double> rate(int rank, String counter) {
    return growth(rank, Survey.CLOCK_NANOS)
        .filter(nanos -> nanos > 0)
        .flatMap(nanos -> growth(rank, counter).map(more -> Math.max(0, more) * 1e9 / nanos));
  }

  private Optional<Long> growth(int rank, String name) {
    return number(now, rank, name).flatMap(to -> number(before, rank, name).map(from -> to - from));
  }

  private static Optional<Long> number(Survey survey, int rank, String name) {
    return survey.fact(rank, name).filter(text -> text.matches("-?\\d{1,18}")).map(Long::valueOf);
  }

  private String fact(int rank, String name) {
    return now.fact(rank, name).filter(text -> !text.isEmpty()).map(Log::printable).orElse("-");
  }

  private static String row(Object... cells) {
    return format(ROW + "%n", cells);
  }

  @SuppressWarnings("AnnotateFormatMethod") // The annotation is not on the class path.
  private static String format(String pattern, Object... arguments) {
    return String.format(Locale.ROOT, pattern, arguments);
  }
}
