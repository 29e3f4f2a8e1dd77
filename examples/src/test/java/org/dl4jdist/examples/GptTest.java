package org.dl4jdist.examples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import org.dl4jdist.testing.SameResult;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import picocli.CommandLine;

class GptTest {
  @TempDir Path folder;

  private String run(int ranks, String text, String flags) throws IOException {
    Path file = Files.writeString(folder.resolve("text.txt"), text.repeat(8));
    List<String> args = new ArrayList<>(List.of(file.toString()));
    String tiny = "--blocks 1 --width 16 --heads 2 --context 6 --batch 4 --learning-rate 0.01";
    args.addAll(List.of((tiny + " --report-every 1 " + flags).split(" ")));
    args.replaceAll(arg -> arg.equals("DIR") ? folder.resolve("checkpoints").toString() : arg);
    var printed = new ByteArrayOutputStream();
    var out = new PrintStream(printed, true, StandardCharsets.UTF_8);
    SameResult.ranks(ranks)
        .run(
            world ->
                CommandLine.populateCommand(new Gpt(), args.toArray(String[]::new))
                    .run(world, out));
    return printed.toString(StandardCharsets.UTF_8);
  }

  private static double[] losses(String printed) {
    return Pattern.compile("loss (\\S+) +\\d+ tokens/s")
        .matcher(printed)
        .results()
        .mapToDouble(line -> Double.parseDouble(line.group(1)))
        .toArray();
  }

  @Test
  void itLearnsATextAndWritesMoreOfIt() throws IOException {
    String printed = run(1, "abcé", "--steps 40 --prompt bc --sample 8");
    double[] losses = losses(printed);
    assertThat(losses[0]).isCloseTo(Math.log(4), within(0.2));
    assertThat(losses[39]).isLessThan(0.05);
    assertThat(printed).contains("32 characters, 4 different", "\nbcéabcéabc");
  }

  @Test
  void itResumesUnderAnotherStrategyAsIfItHadNotStopped() throws IOException {
    String text = "the cat sat on the mat. ";
    double[] unbroken = losses(run(1, text, "--steps 5 --sample 0"));
    run(2, text, "--steps 3 --sample 2 --checkpoints DIR --save-every 2 --strategy pp=2,micro=2");
    String resumed = run(2, text, "--steps 5 --sample 2 --checkpoints DIR --strategy tp=2");
    assertThat(resumed).contains("resumed at step 3");
    assertThat(losses(resumed)).containsExactly(Arrays.copyOfRange(unbroken, 3, 5), within(2e-3));
    assertThatThrownBy(() -> run(1, text.toUpperCase(Locale.ROOT), "--checkpoints DIR"))
        .hasStackTraceContaining("on other characters");
  }

  @Test
  void aPromptMustUseTheCharactersOfTheText() {
    assertThatThrownBy(() -> run(1, "abc", "--prompt abz"))
        .hasMessageContaining("U+007A does not occur in the text");
  }
}
