package org.dl4jdist.examples;

import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration.ListBuilder;
import org.deeplearning4j.nn.conf.distribution.NormalDistribution;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.dl4jdist.DistributedModel;
import org.dl4jdist.Strategy;
import org.dl4jdist.checkpoint.CheckpointInfo;
import org.dl4jdist.checkpoint.CheckpointPolicy;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.layers.CausalSelfAttention;
import org.dl4jdist.layers.GeluBlock;
import org.dl4jdist.layers.LayerNorm;
import org.dl4jdist.layers.PositionalEmbedding;
import org.dl4jdist.layers.VocabParallelEmbedding;
import org.dl4jdist.layers.VocabParallelOutput;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/**
 * Trains a small GPT on the characters of a text file, under any strategy.
 *
 * <pre>
 * bin/dl4j-dist run -n 4 org.dl4jdist.examples.Gpt book.txt --strategy tp=2,pp=2,micro=4
 * </pre>
 */
@Command(
    name = "Gpt",
    description = "Trains a small GPT on the characters of a text file.",
    showDefaultValues = true,
    sortOptions = false)
public final class Gpt {
  private static final String MEANING = "heads and alphabet";

  @Parameters(paramLabel = "FILE", description = "A UTF-8 text file.")
  private Path file = Path.of("");

  @Option(names = "--strategy", description = "Such as dp=2,tp=2,pp=2,zero=1,micro=4.")
  private String strategy = "";

  @Option(names = "--steps", description = "Train until this many updates, counting resumed ones.")
  private int steps = 500;

  @Option(names = "--batch", description = "Runs of text in a step, over all ranks.")
  private int batch = 16;

  @Option(names = "--context", description = "Characters in a run.")
  private int context = 64;

  @Option(names = "--blocks", description = "Transformer blocks.")
  private int blocks = 4;

  @Option(names = "--width", description = "Features of a character.")
  private int width = 128;

  @Option(names = "--heads", description = "Attention heads; they must divide the width.")
  private int heads = 4;

  @Option(names = "--learning-rate", description = "Adam's.")
  private double learningRate = 1e-3;

  @Option(names = "--seed", description = "Of the weights, the batches and the sample.")
  private long seed = 1;

  @Option(names = "--checkpoints", paramLabel = "DIR", description = "Resume from and save here.")
  private @Nullable Path checkpoints;

  @Option(names = "--save-every", description = "Steps between checkpoints.")
  private int saveEvery = 100;

  @Option(names = "--report-every", description = "Steps between lines of progress.")
  private int reportEvery = 25;

  @Option(names = "--prompt", description = "How the sample starts.")
  private String prompt = "";

  @Option(names = "--sample", description = "Characters to write at the end.")
  private int sampleLength = 200;

  Gpt() {}

  /** Runs one rank. */
  public static void main(String[] args) {
    var example = new Gpt();
    if (!Flags.read(example, args)) {
      return;
    }
    try (ProcessGroup world = ProcessGroup.init()) {
      example.run(world, System.out);
    } catch (IOException | IllegalArgumentException refusal) {
      System.err.println(refusal.getMessage());
      System.exit(1);
    }
  }

  void run(ProcessGroup world, PrintStream out) throws IOException {
    checkOptions();
    Consumer<String> say = world.rank() == 0 ? out::println : line -> {};
    Corpus corpus = Corpus.read(file, context);
    int[] start = prompt.isEmpty() ? new int[] {corpus.firstToken()} : corpus.encode(prompt);
    // The network is not initialised here, so no rank ever holds more than its own part.
    MultiLayerNetwork network = new MultiLayerNetwork(configuration(corpus.vocabulary()));
    try (var model = DistributedModel.wrap(network, world, Strategy.parse(strategy))) {
      say.accept(
          "%d characters, %d different; %d ranks"
              .formatted(corpus.length(), corpus.vocabulary(), world.size()));
      if (checkpoints != null) {
        resume(model, checkpoints, corpus, say);
      }
      train(model, corpus, say);
      if (sampleLength > 0) {
        say.accept("\n" + sample(model, corpus, start));
      }
    }
  }

  private void checkOptions() {
    if (IntStream.of(batch, context, blocks, width, heads, saveEvery, reportEvery)
            .anyMatch(n -> n < 1)
        || steps < 0
        || sampleLength < 0
        || !(learningRate > 0)) {
      throw new IllegalArgumentException(
          "Sizes, intervals and the learning rate must be positive; --steps and --sample may be 0.");
    }
    if (width % heads != 0) {
      throw new IllegalArgumentException(
          "--heads " + heads + " must divide --width " + width + ".");
    }
  }

  /** Returns the network that the default flags give: 4 blocks of width 128, over 64 characters. */
  public static MultiLayerNetwork defaultNetwork(int vocabulary) {
    return new MultiLayerNetwork(new Gpt().configuration(vocabulary));
  }

  private MultiLayerConfiguration configuration(int vocabulary) {
    ListBuilder layers =
        new NeuralNetConfiguration.Builder()
            .seed(seed)
            .weightInit(new NormalDistribution(0, 0.02))
            .updater(new Adam(learningRate, 0.9, 0.99, 1e-8))
            .list()
            .layer(
                new VocabParallelEmbedding.Builder()
                    .name("tokens")
                    .nIn(vocabulary)
                    .nOut(width)
                    .build())
            .layer(new PositionalEmbedding.Builder().name("positions").maxLength(context).build());
    for (int block = 0; block < blocks; block++) {
      layers
          .layer(new CausalSelfAttention.Builder().name("attention" + block).nHeads(heads).build())
          .layer(new GeluBlock.Builder().name("mlp" + block).build());
    }
    return layers
        .layer(new LayerNorm.Builder().name("norm").build())
        .layer(
            new VocabParallelOutput.Builder()
                .name("next")
                .nOut(vocabulary)
                .tiedTo("tokens")
                .build())
        .setInputType(InputType.recurrent(1))
        .build();
  }

  private void resume(DistributedModel<?> model, Path folder, Corpus corpus, Consumer<String> say)
      throws IOException {
    // These give the parameters their meaning, but do not show in their shapes.
    String meaning = heads + " " + corpus.alphabet();
    Optional<CheckpointInfo> resumed = model.resumeOrStart(policy(folder));
    if (resumed.isPresent() && !meaning.equals(resumed.get().values().get(MEANING))) {
      throw new IOException(
          folder + " was trained with other --heads, or on other characters. Use another folder.");
    }
    model.checkpointValues().put(MEANING, meaning);
    resumed.ifPresent(checkpoint -> say.accept("resumed at step " + checkpoint.iteration()));
  }

  private CheckpointPolicy policy(Path folder) {
    return CheckpointPolicy.in(folder).everySteps(saveEvery).keepLast(2);
  }

  private void train(DistributedModel<?> model, Corpus corpus, Consumer<String> say)
      throws IOException {
    long since = System.nanoTime();
    int stepsSince = 0;
    double scores = 0;
    while (model.iteration() < steps) {
      model.fit(corpus.batch(seed << 32 | model.iteration(), batch));
      scores += model.score();
      stepsSince++;
      int step = model.iteration();
      if (step % reportEvery == 0 || step == steps) {
        double seconds = (System.nanoTime() - since) / 1e9;
        // DL4J's score is a sum over an example's time steps.
        say.accept(
            String.format(
                Locale.ROOT,
                "step %d  loss %.4f  %.0f tokens/s",
                step,
                scores / stepsSince / context,
                (double) stepsSince * batch * context / seconds));
        since = System.nanoTime();
        stepsSince = 0;
        scores = 0;
      }
      if (checkpoints != null && step == steps && step % saveEvery != 0) {
        model.saveCheckpoint(policy(checkpoints));
      }
    }
  }

  /** Every rank gets the same predictions and draws alike, so all go on with the same text. */
  private String sample(DistributedModel<?> model, Corpus corpus, int[] start) {
    SplittableRandom random = new SplittableRandom(seed);
    int[] tokens = Arrays.copyOf(start, start.length + sampleLength);
    for (int end = start.length; end < tokens.length; end++) {
      int[] window = Arrays.copyOfRange(tokens, Math.max(0, end - context), end);
      INDArray probabilities = model.output(Nd4j.createFromArray(new int[][] {window}));
      double left = random.nextDouble();
      int token = -1;
      while (left >= 0 && token < corpus.vocabulary() - 1) {
        left -= probabilities.getDouble(0, ++token, window.length - 1);
      }
      tokens[end] = token;
    }
    return Arrays.stream(tokens).mapToObj(corpus::printable).collect(Collectors.joining());
  }
}
