package org.dl4jdist.parallel.network;

import static org.deeplearning4j.nn.params.BatchNormalizationParamInitializer.BETA;
import static org.deeplearning4j.nn.params.BatchNormalizationParamInitializer.GAMMA;
import static org.deeplearning4j.nn.params.BatchNormalizationParamInitializer.GLOBAL_LOG_STD;
import static org.deeplearning4j.nn.params.BatchNormalizationParamInitializer.GLOBAL_MEAN;
import static org.deeplearning4j.nn.params.BatchNormalizationParamInitializer.GLOBAL_VAR;

import java.util.Arrays;
import java.util.List;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import org.deeplearning4j.exception.DL4JInvalidInputException;
import org.deeplearning4j.nn.conf.CNN2DFormat;
import org.deeplearning4j.nn.conf.layers.BatchNormalization;
import org.dl4jdist.group.ProcessGroup;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.broadcast.BroadcastAddOp;
import org.nd4j.linalg.api.ops.impl.broadcast.BroadcastMulOp;
import org.nd4j.linalg.factory.Nd4j;

/**
 * DL4J's BatchNormalization with the statistics of the whole batch: one exchange among the data
 * ranks going forward, and one going back.
 */
final class BatchNormUnit extends Unit {
  private final BatchNormalization layer;
  private final String prefix;
  private final DataType type;
  private final int channels;
  private final ProcessGroup dataRanks;

  BatchNormUnit(LayerUnit plain, ProcessGroup dataRanks) {
    super(plain.name(), plain.slots());
    layer = (BatchNormalization) plain.blueprint().layer();
    prefix = plain.blueprint().prefix() + "_";
    type = plain.blueprint().type();
    channels = Math.toIntExact(layer.getNOut());
    this.dataRanks = dataRanks;
  }

  @Override
  public Tape forward(List<Activation> inputs, Pass pass) {
    return new NormTape(inputs.get(0), pass);
  }

  @Override
  public Tape idle(Pass pass) {
    return pass.training() ? new NormTape(null, pass) : super.idle(pass);
  }

  /** Each channel's mean and variance over {@code count} values. */
  private record Moments(double count, double[] mean, double[] variance) {}

  private INDArray part(INDArray flat, String key) {
    return split(flat).stream()
        .filter(part -> part.shard().name().equals(prefix + key))
        .findFirst()
        .orElseThrow()
        .vector();
  }

  private double[] read(String key) {
    return part(parameters(), key).castTo(DataType.DOUBLE).toDoubleVector();
  }

  private double[] each(IntToDoubleFunction value) {
    return IntStream.range(0, channels).mapToDouble(value).toArray();
  }

  private INDArray vector(IntToDoubleFunction value) {
    return Nd4j.createFromArray(each(value)).castTo(type);
  }

  private double[] scale() {
    return layer.isLockGammaBeta() ? each(c -> layer.getGamma()) : read(GAMMA);
  }

  private Moments running() {
    double[] spread = read(layer.isUseLogStd() ? GLOBAL_LOG_STD : GLOBAL_VAR);
    return new Moments(
        0,
        read(GLOBAL_MEAN),
        layer.isUseLogStd() ? each(c -> Math.pow(10, 2 * spread[c])) : spread);
  }

  /** Combines the ranks' moments without the cancellation that sums of squares suffer. */
  private Moments combine(Moments own) {
    int width = 1 + 2 * channels;
    double[] row = new double[width];
    row[0] = own.count;
    System.arraycopy(own.mean, 0, row, 1, channels);
    System.arraycopy(own.variance, 0, row, 1 + channels, channels);
    INDArray gathered = Nd4j.createUninitialized(DataType.DOUBLE, dataRanks.size(), width);
    dataRanks.allGather(gathered, Nd4j.createFromArray(row));
    double[][] rows = gathered.toDoubleMatrix();
    double count = Arrays.stream(rows).mapToDouble(r -> r[0]).sum();
    double[] mean = new double[channels];
    double[] variance = new double[channels];
    for (double[] r : rows) {
      for (int c = 0; c < channels; c++) {
        mean[c] += r[0] / count * r[1 + c];
      }
    }
    for (double[] r : rows) {
      for (int c = 0; c < channels; c++) {
        double shift = r[1 + c] - mean[c];
        variance[c] += r[0] / count * (r[1 + channels + c] + shift * shift);
      }
    }
    return new Moments(count, mean, variance);
  }

  private int channelAxis(INDArray x) {
    return x.rank() == 4 && layer.getCnn2DFormat() == CNN2DFormat.NHWC ? 3 : 1;
  }

  private double[] channelSums(INDArray x) {
    int[] others = IntStream.range(0, x.rank()).filter(axis -> axis != channelAxis(x)).toArray();
    return x.sum(others).castTo(DataType.DOUBLE).reshape(channels).toDoubleVector();
  }

  private INDArray add(INDArray x, IntToDoubleFunction term, INDArray result) {
    return Nd4j.getExecutioner().exec(new BroadcastAddOp(x, vector(term), result, channelAxis(x)));
  }

  private INDArray multiply(INDArray x, IntToDoubleFunction factor, INDArray result) {
    return Nd4j.getExecutioner()
        .exec(new BroadcastMulOp(x, vector(factor), result, channelAxis(x)));
  }

  private static INDArray like(INDArray x) {
    return Nd4j.createUninitialized(x.dataType(), x.shape(), x.ordering());
  }

  private final class NormTape implements Tape {
    private final Pass pass;
    private final Moments moments;
    private final double[] deviation;
    private @Nullable INDArray normalized;
    private @Nullable Activation output;

    NormTape(@Nullable Activation input, Pass pass) {
      this.pass = pass;
      INDArray x = input == null ? null : copyOf(input.values());
      moments = pass.training() ? combine(measure(x)) : running();
      deviation = each(c -> Math.sqrt(moments.variance[c] + layer.getEps()));
      if (input != null && x != null) {
        normalized = multiply(add(x, c -> -moments.mean[c], x), c -> 1 / deviation[c], x);
        output = input.with(scaleAndShift(normalized));
      }
    }

    private INDArray copyOf(INDArray x) {
      if ((x.rank() != 2 && x.rank() != 4) || x.size(channelAxis(x)) != channels) {
        throw new DL4JInvalidInputException(
            String.format(
                "Layer '%s' needs 2 or 4 dimensions with %d channels, but its input has shape %s",
                name(), channels, Arrays.toString(x.shape())));
      }
      return x.castTo(type).dup('c');
    }

    private Moments measure(@Nullable INDArray x) {
      if (x == null) {
        return new Moments(0, new double[channels], new double[channels]);
      }
      double count = (double) x.length() / channels;
      double[] sums = channelSums(x);
      double[] squares =
          pass.arena()
              .briefly(
                  () -> {
                    INDArray centered = add(x, c -> -sums[c] / count, like(x));
                    return channelSums(centered.muli(centered));
                  });
      return new Moments(count, each(c -> sums[c] / count), each(c -> squares[c] / count));
    }

    private INDArray scaleAndShift(INDArray x) {
      boolean locked = layer.isLockGammaBeta();
      // DL4J applies locked values only if both differ from their defaults.
      if (locked && (layer.getGamma() == 1 || layer.getBeta() == 0)) {
        return x;
      }
      double[] scale = scale();
      double[] shift = locked ? each(c -> layer.getBeta()) : read(BETA);
      INDArray y = multiply(x, c -> scale[c], like(x));
      return add(y, c -> shift[c], y);
    }

    @Override
    public @Nullable Activation output() {
      return output;
    }

    @Override
    public List<INDArray> backward(@Nullable INDArray gradient, Request request) {
      contributeNothing(request.accumulate());
      INDArray x = normalized;
      if (gradient == null || x == null) {
        if (request.toInputs()) {
          dataRanks.allReduce(Nd4j.zeros(DataType.DOUBLE, 2, channels));
        }
        return List.of();
      }
      INDArray dy = gradient.dup('c');
      return pass.arena().briefly(() -> differentiate(x, dy, request.toInputs()));
    }

    private List<INDArray> differentiate(INDArray x, INDArray dy, boolean toInputs) {
      double[][] own = {channelSums(dy), channelSums(dy.mul(x))};
      if (!layer.isLockGammaBeta()) {
        part(gradients(), BETA).addi(vector(c -> own[0][c]));
        part(gradients(), GAMMA).addi(vector(c -> own[1][c]));
      }
      moveRunningMoments();
      if (!toInputs) {
        return List.of();
      }
      INDArray total = Nd4j.createFromArray(own);
      dataRanks.allReduce(total);
      double[][] all = total.toDoubleMatrix();
      double[] scale = scale();
      add(dy, c -> -all[0][c] / moments.count, dy);
      dy.subi(multiply(x, c -> all[1][c] / moments.count, like(x)));
      return List.of(multiply(dy, c -> scale[c] / deviation[c], dy));
    }

    /** Writes this share's part of the pseudo-gradients, which the update subtracts as they are. */
    private void moveRunningMoments() {
      Moments old = running();
      double weight = pass.weight();
      double rate = 1 - layer.getDecay();
      part(gradients(), GLOBAL_MEAN)
          .addi(vector(c -> weight * rate * (old.mean[c] - moments.mean[c])));
      double[] fall = each(c -> rate * (old.variance[c] - moments.variance[c]));
      if (layer.isUseLogStd()) {
        part(gradients(), GLOBAL_LOG_STD)
            .addi(vector(c -> -weight / 2 * Math.log10(1 - fall[c] / old.variance[c])));
      } else {
        part(gradients(), GLOBAL_VAR).addi(vector(c -> weight * fall[c]));
      }
    }
  }
}
