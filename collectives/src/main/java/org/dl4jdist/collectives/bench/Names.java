package org.dl4jdist.collectives.bench;

import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.ReduceOp;

/** nccl-tests' words for operations, types and reductions. SEND stands for a ring of sends. */
final class Names {
  static final List<Operation> OPERATIONS =
      Arrays.stream(Operation.values()).filter(each -> each != Operation.RECEIVE).toList();

  private Names() {}

  static String of(Operation operation) {
    return switch (operation) {
      case SEND -> "sendrecv";
      case ALL_TO_ALL -> "alltoall";
      default -> operation.label();
    };
  }

  static String of(ElementType type) {
    return switch (type) {
      case FLOAT16 -> "half";
      case FLOAT32 -> "float";
      case FLOAT64 -> "double";
      default -> type.name().toLowerCase(Locale.ROOT);
    };
  }

  static String of(ReduceOp reduction) {
    return reduction == ReduceOp.PRODUCT ? "prod" : reduction.name().toLowerCase(Locale.ROOT);
  }

  /** Finds a value by nccl-tests' name or by ours, with or without underscores. */
  static <T extends Enum<T>> T find(
      String what, String text, List<T> values, Function<T, String> name) {
    for (T value : values) {
      if (alike(text, name.apply(value)) || alike(text, value.name())) {
        return value;
      }
    }
    throw new IllegalArgumentException(
        "there is no %s '%s'; use one of %s"
            .formatted(what, text, String.join(", ", values.stream().map(name).toList())));
  }

  private static boolean alike(String first, String second) {
    return first.replaceAll("[-_]", "").equalsIgnoreCase(second.replace("_", ""));
  }
}
