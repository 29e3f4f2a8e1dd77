package org.dl4jdist.collectives.engine;

import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.Parts;
import org.dl4jdist.collectives.ReduceOp;
import org.jspecify.annotations.Nullable;

/**
 * What all ranks must agree on about one collective.
 *
 * @param number its place among the communicator's collectives, from 1
 * @param digest a hash of this and every earlier signature, so that one comparison checks them all
 */
record Signature(
    long number,
    long digest,
    Operation operation,
    ElementType type,
    ReduceOp reduction,
    int root,
    long count,
    boolean onHost,
    @Nullable Parts inputParts,
    @Nullable Parts outputParts) {

  private static final int MAX_PARTS_TEXT = 200;

  /** Signs the call that follows one with the given digest. */
  static Signature of(Call call, int ranks, long number, long previousDigest) {
    long count = call.count(ranks);
    boolean onHost = call.device().isHost();
    long fields = call.peer();
    fields = (fields << 8) | call.operation().ordinal();
    fields = (fields << 8) | call.type().ordinal();
    fields = (fields << 8) | call.reduction().ordinal();
    fields = (fields << 2) | (onHost ? 2 : 0) | (call.isUneven() ? 1 : 0);
    long digest = mix(mix(previousDigest, fields), count);
    Parts shared = call.inputParts() == null ? call.outputParts() : call.inputParts();
    if (shared != null && call.operation() != Operation.ALL_TO_ALL) {
      for (int rank = 0; rank < ranks; rank++) {
        digest = mix(digest, shared.count(rank));
      }
    }
    return new Signature(
        number,
        digest,
        call.operation(),
        call.type(),
        call.reduction(),
        call.peer(),
        count,
        onHost,
        call.inputParts(),
        call.outputParts());
  }

  /** Folds a value into a hash. Changing either argument alone always changes the result. */
  static long mix(long hash, long value) {
    long bits = (hash + 0x9e3779b97f4a7c15L) ^ value;
    bits = (bits ^ (bits >>> 30)) * 0xbf58476d1ce4e5b9L;
    bits = (bits ^ (bits >>> 27)) * 0x94d049bb133111ebL;
    return bits ^ (bits >>> 31);
  }

  /** Returns whether a rank that finishes this call has, directly or not, checked every other's. */
  boolean hearsFromAll() {
    return !operation.hasRoot();
  }

  /** Returns what was passed, such as {@code reduce of 8 x FLOAT32, SUM, root 0}. */
  String describe() {
    if (operation == Operation.BARRIER) {
      return operation.label();
    }
    StringBuilder text = new StringBuilder(operation.label()).append(" of ");
    boolean noCommonCount = inputParts != null && outputParts != null;
    text.append(noCommonCount ? "" : count + " x ").append(type);
    text.append(operation.reduces() ? ", " + reduction : "");
    text.append(operation.hasRoot() ? ", root " + root : "");
    text.append(inputParts == null ? "" : ", input parts " + abridged(inputParts));
    text.append(outputParts == null ? "" : ", output parts " + abridged(outputParts));
    return text.append(onHost ? "" : ", on a GPU").toString();
  }

  private static String abridged(Parts parts) {
    String text = parts.toString();
    return text.length() <= MAX_PARTS_TEXT ? text : text.substring(0, MAX_PARTS_TEXT) + "...]";
  }
}
