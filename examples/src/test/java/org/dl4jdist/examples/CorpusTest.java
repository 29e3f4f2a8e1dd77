package org.dl4jdist.examples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.nd4j.linalg.dataset.DataSet;

class CorpusTest {
  @TempDir Path folder;

  private Corpus read(byte[] bytes) throws IOException {
    return Corpus.read(Files.write(folder.resolve("text.txt"), bytes), 4);
  }

  private Corpus read(String text) throws IOException {
    return read(text.getBytes(StandardCharsets.UTF_8));
  }

  @Test
  void aByteOrderMarkAndCarriageReturnsAreNotPartOfTheText() throws IOException {
    Corpus corpus = read("\uFEFFab\r\né😀\r\n");
    assertThat(corpus.alphabet()).isEqualTo("\nabé😀");
    assertThat(corpus.length()).isEqualTo(6);
  }

  @Test
  void theShortestTextGivesOneRunWhoseLabelsAreTheNextCharacters() throws IOException {
    DataSet batch = read("edcba").batch(1, 2);
    assertThat(batch.getFeatures().getRow(1).toIntVector()).containsExactly(4, 3, 2, 1);
    assertThat(batch.getLabels().getRow(1).toIntVector()).containsExactly(3, 2, 1, 0);
  }

  @Test
  void aFileThatIsNoUseSaysWhy() {
    assertThatThrownBy(() -> read("")).hasMessageContaining("text.txt is empty");
    assertThatThrownBy(() -> read("\uFEFF")).hasMessageContaining("text.txt is empty");
    assertThatThrownBy(() -> read("abcd"))
        .hasMessageContaining("too short: it has 4 characters, and --context 4 needs at least 5");
    assertThatThrownBy(() -> read("aaaaaa")).hasMessageContaining("only repeats one character");
    assertThatThrownBy(() -> read("a café noir".getBytes(StandardCharsets.ISO_8859_1)))
        .hasMessageContaining("not UTF-8 text: see the byte at offset 5");
    assertThatThrownBy(() -> read("plain text".getBytes(StandardCharsets.UTF_16LE)))
        .hasMessageContaining("not UTF-8 text: see the byte at offset 1");
    assertThatThrownBy(() -> Corpus.read(folder, 4)).hasMessageContaining("is not a file");
  }

  @Test
  void aSampleCannotControlTheTerminal() throws IOException {
    Corpus corpus = read("\033[2Jab");
    assertThat(corpus.printable(corpus.firstToken())).isEqualTo("?");
  }
}
