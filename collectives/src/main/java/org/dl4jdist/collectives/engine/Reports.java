package org.dl4jdist.collectives.engine;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.dl4jdist.collectives.CallMismatchException;
import org.dl4jdist.collectives.CollectiveTimeoutException;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.RankFailedException;
import org.dl4jdist.collectives.control.Peer;
import org.dl4jdist.collectives.control.Survey;
import org.jspecify.annotations.Nullable;

/** The engine's failures, in words. Ranks are world ranks. */
final class Reports {
  private static final int MAX_LINES = 16;
  private static final int MAX_FRAMES = 12;

  private Reports() {}

  /**
   * States what each rank passed.
   *
   * @param refusedFrom the rank whose slot was refused, if the signatures do not show why
   */
  static CallMismatchException mismatch(
      Members members, long number, Map<Integer, Account> accounts, OptionalInt refusedFrom) {
    String when = "call " + number;
    long variants =
        accounts.values().stream()
            .flatMap(account -> account.entry(number).stream())
            .map(Account.Entry::text)
            .distinct()
            .count();
    String detail =
        refusedFrom.isPresent()
            ? "Rank %d sent rank %d something other than it expected. "
                .formatted(refusedFrom.getAsInt(), members.worldRank(members.rank()))
            : "";
    return new CallMismatchException(
        "The ranks disagree on %s of %s:\n%s\n%sAll ranks must make the same calls in the same order."
            .formatted(
                variants > 1 ? when : when + ", or an earlier one,",
                members.name(),
                byRank(members.worldRanks(), rank -> passed(accounts.get(rank), number)),
                detail));
  }

  private static String passed(@Nullable Account account, long number) {
    if (account == null) {
      return "did not answer";
    }
    return account
        .entry(number)
        .map(Account.Entry::text)
        .orElse(account.collectives() < number ? "has not reached it" : "is long past it");
  }

  static RankFailedException deserted(Peer deserter, int waiter, String call) {
    return new RankFailedException(
        deserter.rank(),
        ("%s closed its group or exited while rank %d still needed it for %s. It threw an"
                + " exception, was told to stop, or made fewer calls than the others: see its"
                + " output")
            .formatted(deserter, waiter, call),
        null);
  }

  /** Says which of the ranks that a call needs are somewhere else, and where. */
  static CollectiveTimeoutException timeout(
      int waiter, Duration timeout, String call, List<Integer> needed, Survey survey) {
    // A silent rank may hold up the call from afar, as the first stage of a pipeline does the last.
    List<Integer> involved =
        Stream.concat(needed.stream(), survey.silent().stream()).distinct().sorted().toList();
    List<Integer> missing =
        involved.stream()
            .filter(r -> survey.answers().containsKey(r) || survey.silent().contains(r))
            .filter(r -> !survey.fact(r, Survey.CALL).orElse("").contains(call))
            .toList();
    StringBuilder text = new StringBuilder("Rank " + waiter + " timed out after ");
    text.append(timeout.toMillis() / 1000.0).append(" s in ").append(call).append('.');
    if (!missing.isEmpty()) {
      text.append(" Missing: ").append(Peer.list(missing)).append('.');
    }
    text.append('\n').append(byRank(involved, rank -> whereabouts(rank, survey)));
    if (!missing.isEmpty()) {
      survey
          .fact(missing.get(0), Survey.STACK)
          .map(stack -> stack.lines().limit(MAX_FRAMES).collect(Collectors.joining("\n    ")))
          .ifPresent(top -> text.append("\nRank " + missing.get(0) + " is at:\n    " + top));
    }
    text.append("\nIf those ranks are only slow, raise DL4J_DIST_TIMEOUT (seconds).");
    return new CollectiveTimeoutException(text.toString());
  }

  private static String whereabouts(int rank, Survey survey) {
    if (survey.silent().contains(rank)) {
      return "did not answer (frozen, cut off, or gone)";
    }
    if (!survey.answers().containsKey(rank)) {
      return "has left, or could not be asked";
    }
    String call = survey.fact(rank, Survey.CALL).orElse("");
    return call.isEmpty() ? "in no call" : "waiting in " + call;
  }

  /** One line for each different text, with the ranks that it holds for. */
  private static String byRank(Collection<Integer> ranks, IntFunction<String> text) {
    Map<String, List<Integer>> alike = new LinkedHashMap<>();
    ranks.forEach(
        rank -> alike.computeIfAbsent(text.apply(rank), t -> new ArrayList<>()).add(rank));
    String lines =
        alike.entrySet().stream()
            .limit(MAX_LINES)
            .map(entry -> "  " + Peer.list(entry.getValue()) + ": " + entry.getKey())
            .collect(Collectors.joining("\n"));
    return alike.size() > MAX_LINES ? lines + "\n  and so on" : lines;
  }

  /** Returns the job's failure with the caller's stack, which shows where the rank was. */
  static DistributedException here(DistributedException failure) {
    String message = String.valueOf(failure.getMessage());
    if (failure instanceof RankFailedException failed) {
      return new RankFailedException(failed.rank(), message, failure.getCause());
    }
    if (failure instanceof CallMismatchException) {
      return new CallMismatchException(message);
    }
    return failure instanceof CollectiveTimeoutException
        ? new CollectiveTimeoutException(message)
        : new DistributedException(message, failure.getCause());
  }
}
