package org.dl4jdist.collectives.settings;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * A choice among names in NCCL's list syntax: {@code ring,tree} allows two, {@code ^tree} all but
 * one, and {@code ring;allreduce:tree} gives one collective a list of its own. Names are compared
 * without regard to case, hyphens and underscores, so an enum constant's name will do.
 */
public final class Selection {
  static final Selection ALL = new Selection(Map.of(), List.of());
  private static final String EVERY_COLLECTIVE = "*";

  private final Map<String, Set<String>> allowed;
  private final List<String> lacking;

  private Selection(Map<String, Set<String>> allowed, List<String> lacking) {
    this.allowed = allowed;
    this.lacking = lacking;
  }

  static Selection parse(String text, Vocabulary words) {
    Map<String, Set<String>> allowed = new TreeMap<>();
    List<String> lacking = new ArrayList<>();
    for (String clause : text.split(";", -1)) {
      if (!clause.isBlank()) {
        int colon = clause.indexOf(':');
        String scope =
            colon < 0
                ? EVERY_COLLECTIVE
                : Vocabulary.COLLECTIVES.require(clause.substring(0, colon));
        allowed.put(scope, parseList(clause.substring(colon + 1).strip(), words, lacking));
      }
    }
    return new Selection(allowed, List.copyOf(lacking));
  }

  private static Set<String> parseList(String list, Vocabulary words, List<String> lacking) {
    boolean exclude = list.startsWith("^");
    Set<String> all = new TreeSet<>(words.ours().stream().map(Vocabulary::key).toList());
    Set<String> named = new TreeSet<>();
    for (String word : list.substring(exclude ? 1 : 0).split(",", -1)) {
      if (Vocabulary.key(word).equals("all")) {
        named.addAll(all);
      } else if (!words.lacks(word)) {
        named.add(words.require(word));
      } else if (!exclude) {
        lacking.add(word.strip());
      }
    }
    if (!exclude) {
      return named.isEmpty() ? all : named;
    }
    all.removeAll(named);
    if (all.isEmpty()) {
      throw new IllegalArgumentException("it excludes all of " + String.join(", ", words.ours()));
    }
    return all;
  }

  /** Returns whether {@code name} is allowed where no collective has a list of its own. */
  public boolean allows(String name) {
    return allows(EVERY_COLLECTIVE, name);
  }

  /** Returns whether {@code name} is allowed for {@code collective}. */
  public boolean allows(String collective, String name) {
    Set<String> names = allowed.get(Vocabulary.key(collective));
    if (names == null) {
      names = allowed.get(EVERY_COLLECTIVE);
    }
    return names == null || names.contains(Vocabulary.key(name));
  }

  /** The words that were asked for, that NCCL knows, and that this library has nothing for. */
  List<String> lacking() {
    return lacking;
  }

  /** Returns a canonical form, the same for lists that differ only in order and spelling. */
  @Override
  public String toString() {
    return allowed.isEmpty() ? "all" : allowed.toString();
  }
}
