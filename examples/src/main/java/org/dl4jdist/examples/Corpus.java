package org.dl4jdist.examples;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CoderResult;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.SplittableRandom;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;

/** A text in which each character is a token, and the batches that are drawn from it. */
final class Corpus {
  /** Every rank holds the whole text, at four bytes a character. */
  private static final long MAX_BYTES = 256L << 20;

  private static final String BYTE_ORDER_MARK = "\uFEFF";

  private final int[] alphabet;
  private final int[] tokens;
  private final int context;

  private Corpus(String text, int context) {
    this.alphabet = text.codePoints().distinct().sorted().toArray();
    this.tokens = encode(text);
    this.context = context;
  }

  /**
   * Reads a UTF-8 file, from which runs of {@code context} characters will be drawn.
   *
   * @throws IOException if the file cannot be read, or is no use for training
   */
  static Corpus read(Path file, int context) throws IOException {
    if (!Files.isRegularFile(file) || !Files.isReadable(file)) {
      throw new IOException(file + " is not a file that can be read. Give a UTF-8 text file.");
    }
    if (Files.size(file) > MAX_BYTES) {
      throw new IOException(file + " is larger than this example's limit of 256 MiB.");
    }
    String text = decode(file).replace("\r\n", "\n");
    Corpus corpus =
        new Corpus(text.startsWith(BYTE_ORDER_MARK) ? text.substring(1) : text, context);
    if (corpus.length() == 0) {
      throw new IOException(file + " is empty. Give a text to learn from.");
    }
    if (corpus.length() <= context) {
      throw new IOException(
          "%s is too short: it has %d characters, and --context %d needs at least %d."
              .formatted(file, corpus.length(), context, context + 1L));
    }
    if (corpus.vocabulary() < 2) {
      throw new IOException(file + " only repeats one character, so there is nothing to learn.");
    }
    return corpus;
  }

  private static String decode(Path file) throws IOException {
    ByteBuffer bytes = ByteBuffer.wrap(Files.readAllBytes(file));
    CharBuffer text = CharBuffer.allocate(bytes.remaining());
    CoderResult result = StandardCharsets.UTF_8.newDecoder().decode(bytes, text, true);
    String decoded = text.flip().toString();
    // UTF-16 with no byte order mark is valid UTF-8, with a zero beside every letter.
    if (result.isError() || decoded.indexOf(0) >= 0) {
      int offset =
          result.isError()
              ? bytes.position()
              : decoded.substring(0, decoded.indexOf(0)).getBytes(StandardCharsets.UTF_8).length;
      throw new IOException(
          "%s is not UTF-8 text: see the byte at offset %d. Convert it with iconv -t UTF-8."
              .formatted(file, offset));
    }
    return decoded;
  }

  int length() {
    return tokens.length;
  }

  int vocabulary() {
    return alphabet.length;
  }

  /** Returns the characters, in the order of their tokens. */
  String alphabet() {
    return new String(alphabet, 0, alphabet.length);
  }

  /** Returns the token of the text's first character. */
  int firstToken() {
    return tokens[0];
  }

  int[] encode(String text) {
    return text.codePoints().map(this::tokenOf).toArray();
  }

  private int tokenOf(int character) {
    int token = Arrays.binarySearch(alphabet, character);
    if (token < 0) {
      throw new IllegalArgumentException(
          "The character U+%04X does not occur in the text.".formatted(character));
    }
    return token;
  }

  /** Returns a token's character, or a question mark for one that would control the terminal. */
  String printable(int token) {
    int character = alphabet[token];
    boolean controls = Character.isISOControl(character) && character != '\n' && character != '\t';
    return controls ? "?" : Character.toString(character);
  }

  /**
   * Returns runs of tokens, labelled with the token after each. They depend on the seed alone, so
   * all ranks draw the same, and so does a resumed run.
   */
  DataSet batch(long seed, int examples) {
    SplittableRandom random = new SplittableRandom(seed);
    int[][] runs = new int[examples][];
    int[][] next = new int[examples][];
    for (int example = 0; example < examples; example++) {
      int start = random.nextInt(tokens.length - context);
      runs[example] = Arrays.copyOfRange(tokens, start, start + context);
      next[example] = Arrays.copyOfRange(tokens, start + 1, start + context + 1);
    }
    return new DataSet(Nd4j.createFromArray(runs), Nd4j.createFromArray(next));
  }
}
