package org.dl4jdist.collectives.engine;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.LongConsumer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.CallMismatchException;
import org.dl4jdist.collectives.Operation;

/**
 * What this rank knows of the other ranks' calls on one communicator, and what follows from it.
 * Ranks that disagree may wait on different connections, or only send, so the signatures in slots
 * are not enough: a rank that waits asks the others for their accounts. Ranks are world ranks.
 */
final class Audit {
  private static final long FIRST_ASK_NANOS = MILLISECONDS.toNanos(200);

  /** Higher ranks ask later, and not at all if another has: one rank's questions serve all. */
  private static final long STAGGER_NANOS = MILLISECONDS.toNanos(300);

  /** The time allowed for each answer that the control channel may be carrying. */
  private static final long ANSWER_NANOS = MILLISECONDS.toNanos(2);

  private static final long ASK_EVERY_NANOS = MILLISECONDS.toNanos(500);
  private static final long QUIET_AFTER_ANSWERING_NANOS = MILLISECONDS.toNanos(700);

  /** How long a known disagreement waits for the remaining answers, to make a fuller report. */
  private static final long STRAGGLER_NANOS = SECONDS.toNanos(1);

  /** How long a refused slot waits for the answers that explain it. */
  private static final long EXPLANATION_NANOS = SECONDS.toNanos(20);

  private final Members members;
  private final Ledger ledger;
  private final LongConsumer askAll;
  private final Map<Integer, Account> accounts = new HashMap<>();
  private final Map<Integer, Farewell> farewells = new HashMap<>();
  private final Set<Integer> unanswered = new HashSet<>();
  private long askedAbout = -1;
  private long askedAt;
  private long answeredAbout = -1;
  private long answeredAt;
  private OptionalInt refusedSlotFrom = OptionalInt.empty();

  /** The call that is known or suspected to disagree; once set, the job will fail. */
  private OptionalLong accused = OptionalLong.empty();

  /** Takes a function that asks every other member for its account of a call. */
  Audit(Members members, Ledger ledger, LongConsumer askAll) {
    this.members = members;
    this.ledger = ledger;
    this.askAll = askAll;
  }

  Members members() {
    return members;
  }

  Ledger ledger() {
    return ledger;
  }

  synchronized Account answer(long about) {
    answeredAbout = about;
    answeredAt = System.nanoTime();
    return ledger.account(about);
  }

  synchronized void answered(int rank, long about, Account account) {
    if (about == askedAbout) {
      accounts.put(rank, account);
      unanswered.remove(rank);
    }
  }

  synchronized void left(int rank, Farewell farewell) {
    if (members.worldRanks().contains(rank)) {
      farewells.put(rank, farewell);
      accounts.put(rank, farewell.account());
      unanswered.remove(rank);
    }
  }

  synchronized boolean hasLeft(int rank) {
    return farewells.containsKey(rank);
  }

  synchronized void refusedSlot(int rank) {
    refusedSlotFrom = OptionalInt.of(rank);
  }

  /** Asks the others about a call that has waited so long, if it is time to. */
  synchronized void inquire(long number, long waitedNanos, long now) {
    boolean due = waitedNanos >= FIRST_ASK_NANOS + STAGGER_NANOS * members.rank() / members.size();
    boolean othersAsk = answeredAbout == number && now - answeredAt < QUIET_AFTER_ANSWERING_NANOS;
    if (due && !othersAsk) {
      askAgainAfter(ASK_EVERY_NANOS, number, now);
    }
  }

  /** Returns whether all ranks are known to have made this rank's last call; asks if not. */
  synchronized boolean confirm(long waitedNanos, long now) {
    long last = ledger.collectives();
    boolean reached =
        members.others().stream()
            .allMatch(
                rank -> accounts.containsKey(rank) && accounts.get(rank).collectives() >= last);
    if (!reached) {
      long pause = Math.max(MILLISECONDS.toNanos(5), Math.min(ASK_EVERY_NANOS, waitedNanos / 2));
      askAgainAfter(pause, last, now);
    }
    return reached && accused.isEmpty() && firstDisagreement(last).isEmpty();
  }

  private void askAgainAfter(long pauseNanos, long number, long now) {
    // Every rank may be asking every other. Asking again while those answers are on their way
    // would fill the control channel faster than it drains.
    long pause = Math.max(pauseNanos, ANSWER_NANOS * unanswered.size() * members.size());
    if (accused.isEmpty() && (askedAbout != number || now - askedAt >= pause)) {
      ask(number, now);
    }
  }

  private void ask(long number, long now) {
    askedAbout = number;
    askedAt = now;
    unanswered.addAll(members.others());
    unanswered.removeAll(farewells.keySet());
    askAll.accept(number);
  }

  /** Returns whether a disagreement has been found, and its report is being prepared. */
  synchronized boolean isAccusing() {
    return accused.isPresent();
  }

  /** Returns the report, once the ranks are known to disagree at or near a call that waits. */
  synchronized Optional<CallMismatchException> verdict(long number, long now) {
    if (accused.isEmpty()) {
      OptionalLong found = firstDisagreement(number);
      if (found.isEmpty() && refusedSlotFrom.isEmpty()) {
        return Optional.empty();
      }
      accused = OptionalLong.of(found.orElse(number));
      ask(accused.getAsLong(), now);
    }
    OptionalLong found = firstDisagreement(accused.getAsLong());
    long patience = found.isPresent() ? STRAGGLER_NANOS : EXPLANATION_NANOS;
    boolean answersDue = !unanswered.isEmpty() || (found.isEmpty() && hasStaleAccountOfSender());
    if (answersDue && now - askedAt < patience) {
      return Optional.empty();
    }
    long culprit = found.orElse(accused.getAsLong());
    Map<Integer, Account> all = withOwn(culprit);
    return Optional.of(
        Reports.mismatch(
            members, culprit, all, found.isPresent() ? OptionalInt.empty() : refusedSlotFrom));
  }

  /** The answer to an earlier question may have left its rank before the refused slot did. */
  private boolean hasStaleAccountOfSender() {
    return refusedSlotFrom.stream()
        .mapToObj(accounts::get)
        .anyMatch(account -> account != null && account.collectives() < accused.getAsLong());
  }

  private OptionalLong firstDisagreement(long around) {
    Map<Long, Long> digests = new HashMap<>();
    return withOwn(around).values().stream()
        .flatMap(account -> account.entries().stream())
        .filter(e -> digests.computeIfAbsent(e.number(), number -> e.digest()) != e.digest())
        .mapToLong(Account.Entry::number)
        .min();
  }

  private Map<Integer, Account> withOwn(long around) {
    Map<Integer, Account> all = new HashMap<>(accounts);
    all.put(members.worldRank(members.rank()), ledger.account(around));
    return all;
  }

  /** Returns a rank that has left, and without which the given collective cannot end. */
  synchronized Optional<Integer> deserterFrom(long number) {
    return farewells.entrySet().stream()
        .filter(e -> e.getValue().abandoned() || e.getValue().account().collectives() < number)
        .map(Map.Entry::getKey)
        .min(Integer::compare);
  }

  /** Returns a rank that has left with fewer sends or receives than this rank has made for it. */
  synchronized Optional<Integer> deserterFrom(List<Call> messages) {
    return messages.stream()
        .filter(this::isInVain)
        .map(c -> members.worldRank(c.peer()))
        .findFirst();
  }

  private boolean isInVain(Call message) {
    Farewell farewell = farewells.get(members.worldRank(message.peer()));
    if (farewell == null) {
      return false;
    }
    Farewell.Messages theirs = farewell.with(members.rank());
    return farewell.abandoned()
        || (message.operation() == Operation.SEND
            ? ledger.sendsTo(message.peer()) > theirs.receives()
            : ledger.receivesFrom(message.peer()) > theirs.sends());
  }
}
