package org.dl4jdist.collectives.engine;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.dl4jdist.collectives.control.Control;
import org.dl4jdist.collectives.control.Survey;
import org.jspecify.annotations.Nullable;

/**
 * Looks at the jobs that are not moving, and fails the job if one of them never will: the ranks
 * disagree, a rank that is needed has left, or the timeout has passed. The driving thread runs it.
 */
final class Watchdog {
  /** How often it looks. */
  static final long PERIOD_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

  private static final Duration SURVEY_TIME = Duration.ofSeconds(2);
  private static final Duration SURVEY_LIFE = SURVEY_TIME.plusSeconds(1);
  private static final int MAX_CALLS_NAMED = 4;

  private final Control control;
  private final Duration timeout;
  private final long timeoutNanos;

  /**
   * Only waiting shows who is silent, so that wait begins this far into a stall, not at its end.
   */
  private final long surveyNanos;

  private @Nullable CompletableFuture<Survey> recentSurvey;
  private long surveyedAt;
  private long lookedAt = System.nanoTime();
  private boolean timedOut;
  private volatile List<Job> waiting = List.of();

  Watchdog(Control control) {
    this.control = control;
    timeout = control.settings().timeout();
    timeoutNanos = TimeUnit.NANOSECONDS.convert(timeout);
    surveyNanos = Math.max(timeoutNanos - SURVEY_TIME.toNanos(), timeoutNanos / 2);
  }

  /** Returns words for the calls that this rank is waiting in. Any thread may ask. */
  String waitingIn() {
    return waiting.stream()
        .filter(job -> !job.isDone())
        .limit(MAX_CALLS_NAMED)
        .map(Job::describe)
        .collect(Collectors.joining(" and "));
  }

  /** Forgets jobs that have ended, so that their buffers can be freed. */
  void forget() {
    if (!waiting.isEmpty()) {
      waiting = List.of();
    }
  }

  /** Looks at the jobs if a period has passed. All have just been advanced. */
  void look(List<Job> jobs) {
    long now = System.nanoTime();
    if (now - lookedAt < PERIOD_NANOS) {
      return;
    }
    lookedAt = now;
    List<Job> foremost = new ArrayList<>();
    for (Job job : jobs) {
      if (job.isQueued()) {
        job.moved = true;
        continue;
      }
      foremost.add(job);
      if (job.moved) {
        job.moved = false;
        job.stalledSince = now;
      } else {
        examine(job, now - job.stalledSince, now);
      }
    }
    waiting = foremost;
  }

  private void examine(Job job, long waitedNanos, long now) {
    Audit audit = job.audit;
    Optional<Integer> deserter;
    if (job.purpose instanceof Job.Messages messages) {
      deserter = audit.deserterFrom(messages.calls());
    } else {
      long number = audit.ledger().collectives();
      if (job.purpose instanceof Job.Collective collective) {
        number = collective.signature().number();
        audit.inquire(number, waitedNanos, now);
      }
      audit.verdict(number, now).ifPresent(control::abort);
      deserter = audit.deserterFrom(number);
    }
    if (audit.isAccusing()) {
      return;
    }
    if (deserter.isPresent()) {
      control.abort(
          Reports.deserted(control.peers().get(deserter.get()), control.rank(), job.describe()));
    } else if (waitedNanos >= surveyNanos && !job.isPatient() && !timedOut) {
      if (recentSurvey == null || now - surveyedAt > SURVEY_LIFE.toNanos()) {
        recentSurvey = control.survey(SURVEY_TIME);
        surveyedAt = now;
      }
      if (waitedNanos >= timeoutNanos) {
        timedOut = true;
        timeOut(job, recentSurvey);
      }
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored") // The chain ends in the abort.
  private void timeOut(Job job, CompletableFuture<Survey> recent) {
    Members members = job.audit.members();
    List<Integer> needed =
        job.purpose instanceof Job.Messages messages
            ? messages.calls().stream().map(c -> members.worldRank(c.peer())).distinct().toList()
            : members.worldRanks();
    String call = job.describe();
    // If nobody was silent, fresh answers cost no wait.
    recent
        .thenCompose(survey -> survey.silent().isEmpty() ? control.survey(SURVEY_TIME) : recent)
        .exceptionally(unanswered -> new Survey(Map.of(), List.of()))
        .thenApply(survey -> Reports.timeout(control.rank(), timeout, call, needed, survey))
        .thenAccept(control::abort);
  }
}
