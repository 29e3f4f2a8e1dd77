package org.dl4jdist.parallel.network;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.nd4j.autodiff.functions.DifferentialFunction;
import org.nd4j.autodiff.loss.LossReduce;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.VariableType;
import org.nd4j.autodiff.samediff.internal.SameDiffOp;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.api.ops.IndexAccumulation;
import org.nd4j.linalg.api.ops.ReduceOp;
import org.nd4j.linalg.api.ops.impl.loss.BaseLoss;

/**
 * Where a SameDiff graph combines the examples of a batch, which lie along dimension 0.
 *
 * <p>Shares of a batch add up exactly if every such place is a sum, a mean or one of SameDiff's
 * losses, and only linear operations lie between it and the loss.
 */
final class BatchReductions {
  private static final Set<String> LINEAR =
      Set.of(
          "add",
          "subtract",
          "mergeadd",
          "add_scalar",
          "sub_scalar",
          "rsub_scalar",
          "mul_scalar",
          "div_scalar",
          "neg",
          "identity",
          "cast",
          "reshape",
          "reduce_sum",
          "reduce_mean");

  /** Custom operations whose integer arguments are the dimensions that they work along. */
  private static final Set<String> ALONG_ARGUMENTS =
      Set.of("moments", "standardize", "softmax", "log_softmax");

  private static final Set<String> ALWAYS_ACROSS = Set.of("fused_batch_norm", "l2_loss", "size");

  /** What a variable depends on. */
  enum Kind {
    /** No placeholder. */
    FIXED,
    /** Each example, apart from the others. */
    PER_EXAMPLE,
    /** The batch as a whole. */
    REDUCED
  }

  /** What a reduction divides by. */
  enum Divisor {
    NONE,
    EXAMPLES,
    WEIGHTS,
    NON_ZERO_WEIGHTS
  }

  /**
   * An operation that sums over the batch; or a loss for each example, whose gradient SameDiff
   * takes as that of their sum, whatever follows it.
   *
   * @param combines whether its result is {@link Kind#REDUCED}
   */
  record Reduction(
      String output, String operation, List<String> inputs, Divisor divisor, boolean combines) {
    /** Returns the variable that holds a loss's weights. */
    String weights() {
      return inputs.get(1);
    }

    boolean isWeighted() {
      return divisor == Divisor.WEIGHTS || divisor == Divisor.NON_ZERO_WEIGHTS;
    }
  }

  private final SameDiff graph;
  private final Set<String> declared;
  private final Map<String, Kind> kinds = new HashMap<>();
  private final Set<String> trained = new HashSet<>();
  private final List<Reduction> reductions = new ArrayList<>();

  /**
   * Studies what the given variables are computed from.
   *
   * @param declared variables that the user says are computed for each example apart
   * @throws IllegalArgumentException naming an operation that shares cannot compute exactly
   */
  BatchReductions(SameDiff graph, Collection<String> results, Set<String> declared) {
    this.graph = graph;
    this.declared = declared;
    // An explicit stack, as unrolled graphs are deeper than the JVM's.
    Deque<String> open = new ArrayDeque<>(results);
    while (!open.isEmpty()) {
      String name = open.peek();
      SameDiffOp op = producerOf(name);
      List<String> unknown =
          op == null
              ? List.of()
              : inputsOf(op).stream().filter(i -> !kinds.containsKey(i)).toList();
      if (op != null && op.getOp().opName().equals("merge")) {
        throw refusal(name, "is computed by a loop or a condition");
      }
      if (unknown.isEmpty() && !kinds.containsKey(open.pop())) {
        kinds.put(name, op == null ? kindOfLeaf(name) : kindOf(name, op));
      }
      unknown.forEach(open::push);
    }
  }

  List<Reduction> reductions() {
    return reductions;
  }

  /**
   * Returns whether a variable is one of SameDiff's losses that leaves a value for each example.
   */
  boolean isLossOfEachExample(String variable) {
    return reductions.stream().anyMatch(each -> !each.combines && each.output.equals(variable));
  }

  void requireLoss(String variable) {
    if (kindOf(variable) == Kind.PER_EXAMPLE
        && !isLossOfEachExample(variable)
        && !declared.contains(variable)) {
      throw refusal(variable, "is a loss that is neither summed nor averaged over the examples");
    }
  }

  Kind kindOf(String variable) {
    return Objects.requireNonNull(kinds.get(variable), variable);
  }

  private @Nullable SameDiffOp producerOf(String variable) {
    String op = Objects.requireNonNull(graph.getVariables().get(variable)).getOutputOfOp();
    return op == null || declared.contains(variable) ? null : graph.getOps().get(op);
  }

  private static List<String> inputsOf(SameDiffOp op) {
    return Objects.requireNonNullElse(op.getInputsToOp(), List.of());
  }

  private Kind kindOfLeaf(String name) {
    VariableType type = graph.getVariable(name).getVariableType();
    if (type == VariableType.VARIABLE) {
      trained.add(name);
    }
    return type == VariableType.PLACEHOLDER || declared.contains(name)
        ? Kind.PER_EXAMPLE
        : Kind.FIXED;
  }

  private Kind kindOf(String name, SameDiffOp op) {
    List<String> inputs = inputsOf(op);
    List<Kind> given = inputs.stream().map(this::kindOf).toList();
    String operation = op.getOp().opName();
    if (inputs.stream().anyMatch(trained::contains)) {
      trained.add(name);
    }
    if (given.contains(Kind.REDUCED)) {
      boolean scales =
          given.contains(Kind.FIXED)
              && (operation.equals("multiply")
                  || (operation.equals("divide") && given.get(0) == Kind.REDUCED));
      if (given.contains(Kind.PER_EXAMPLE) || !(scales || LINEAR.contains(operation))) {
        throw refusal(name, "applies " + operation + " to a value of the whole batch");
      }
      return Kind.REDUCED;
    }
    if (!given.contains(Kind.PER_EXAMPLE)) {
      return Kind.FIXED;
    }
    Reduction reduction = reductionOf(name, op.getOp(), inputs);
    if (reduction == null) {
      return Kind.PER_EXAMPLE;
    }
    reductions.add(reduction);
    return reduction.combines ? Kind.REDUCED : Kind.PER_EXAMPLE;
  }

  private @Nullable Reduction reductionOf(
      String name, DifferentialFunction op, List<String> inputs) {
    String operation = op.opName();
    if (op instanceof BaseLoss loss) {
      LossReduce mode = loss.getLossReduce();
      return new Reduction(
          name, operation, inputs, divisorOf(name, mode, inputs.get(1)), mode != LossReduce.NONE);
    }
    if (operation.endsWith("_with_logits")) {
      return new Reduction(name, operation, inputs, Divisor.NONE, false);
    }
    if (!crossesExamples(op)) {
      return null;
    }
    return switch (operation) {
      case "reduce_sum" -> new Reduction(name, operation, inputs, Divisor.NONE, true);
      case "reduce_mean" -> new Reduction(name, operation, inputs, Divisor.EXAMPLES, true);
      default -> throw refusal(name, "applies " + operation + " across the examples");
    };
  }

  private Divisor divisorOf(String name, LossReduce mode, String weights) {
    if (mode == LossReduce.NONE || mode == LossReduce.SUM) {
      return Divisor.NONE;
    }
    if (kindOf(weights) == Kind.FIXED) {
      return Divisor.EXAMPLES;
    }
    if (trained.contains(weights)) {
      throw refusal(name, "divides by weights that are trained");
    }
    return mode == LossReduce.MEAN_BY_WEIGHT ? Divisor.WEIGHTS : Divisor.NON_ZERO_WEIGHTS;
  }

  private static boolean crossesExamples(DifferentialFunction op) {
    if (op instanceof ReduceOp || op instanceof IndexAccumulation) {
      int[] dimensions = Objects.requireNonNullElse(op.getDimensions(), new int[0]);
      return includesExamples(Arrays.stream(dimensions).asLongStream().toArray());
    }
    if (!(op instanceof DynamicCustomOp custom)) {
      return false;
    }
    String operation = op.opName();
    long[] arguments = custom.iArgs();
    if (operation.equals("cumsum") || operation.equals("cumprod")) {
      return includesExamples(Arrays.stream(arguments).skip(2).toArray());
    }
    if (operation.endsWith("softmax") && arguments.length == 0) {
      return false;
    }
    boolean alongArguments =
        ALONG_ARGUMENTS.contains(operation)
            || operation.startsWith("reduce_")
            || operation.startsWith("arg");
    return ALWAYS_ACROSS.contains(operation) || (alongArguments && includesExamples(arguments));
  }

  /** No dimension at all means every one. */
  static boolean includesExamples(long[] dimensions) {
    return dimensions.length == 0
        || Arrays.stream(dimensions).anyMatch(d -> d == 0 || d == Integer.MAX_VALUE);
  }

  private static IllegalArgumentException refusal(String variable, String reason) {
    return new IllegalArgumentException(
        String.format(
            "The SameDiff variable '%s' %s, which shares of a batch cannot do exactly. Change the"
                + " graph; or, if each example is computed apart there or you accept a result for"
                + " each share, declare that with perexample=%s in the strategy.",
            variable, reason, variable));
  }
}
