package org.dl4jdist.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.tools.JavaCompiler;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The README and docs/: their Java compiles, and their links lead somewhere. */
class ManualTest {
  private static final Path ROOT = Path.of(System.getProperty("project.root"));
  private static final Pattern JAVA = Pattern.compile("(?ms)^ *```java\\n(.*?)^ *```");
  private static final Pattern LINK = Pattern.compile("]\\((?!https?:)([^)#\\s]*)(?:#([^)]+))?\\)");

  /** What a block may use without saying so. */
  private static final String IMPORTS =
      """
      java.io java.nio.file java.time java.util
      org.datavec.api.records.reader.impl.csv org.datavec.api.split
      org.deeplearning4j.datasets.datavec org.deeplearning4j.earlystopping
      org.deeplearning4j.nn.conf org.deeplearning4j.nn.conf.inputs org.deeplearning4j.nn.conf.layers
      org.deeplearning4j.nn.graph org.deeplearning4j.nn.multilayer
      org.deeplearning4j.optimize.listeners
      org.dl4jdist org.dl4jdist.checkpoint org.dl4jdist.collectives org.dl4jdist.examples
      org.dl4jdist.group org.dl4jdist.layers org.dl4jdist.report
      org.nd4j.autodiff.samediff org.nd4j.evaluation.classification org.nd4j.linalg.activations
      org.nd4j.linalg.api.buffer org.nd4j.linalg.api.ndarray org.nd4j.linalg.dataset
      org.nd4j.linalg.dataset.api.iterator org.nd4j.linalg.dataset.api.preprocessor
      org.nd4j.linalg.factory org.nd4j.linalg.learning.config org.nd4j.linalg.lossfunctions
      """;

  private static final String GIVEN =
      """
      ProcessGroup world;
      MultiLayerNetwork net;
      MultiLayerConfiguration conf;
      DistributedModel<MultiLayerNetwork> model;
      DataSetIterator train, test;
      INDArray x;
      """;

  private static List<Path> pages() throws IOException {
    try (Stream<Path> docs = Files.list(ROOT.resolve("docs"))) {
      return Stream.concat(Stream.of(ROOT.resolve("README.md")), docs.sorted())
          .filter(page -> page.toString().endsWith(".md"))
          .toList();
    }
  }

  private static List<MatchResult> matches(Pattern pattern, Path page) throws IOException {
    return pattern.matcher(Files.readString(page)).results().toList();
  }

  private static String asClass(String name, String block) {
    String imports =
        Stream.of(IMPORTS.strip().split("\\s+"))
                .map(from -> "import " + from + ".*;")
                .collect(Collectors.joining())
            + block
                .lines()
                .filter(line -> line.startsWith("import "))
                .collect(Collectors.joining());
    String statements = block.replaceAll("(?m)^import .*$", "");
    return "%s class %s { %s void run() throws Exception { %s } }"
        .formatted(imports, name, GIVEN.replace('\n', ' '), statements);
  }

  @Test
  void everyBlockOfJavaCompiles(@TempDir Path folder) throws IOException {
    List<Path> sources = new ArrayList<>();
    for (Path page : pages()) {
      for (MatchResult block : matches(JAVA, page)) {
        String name = page.getFileName().toString().replaceAll("\\W", "_") + sources.size();
        sources.add(
            Files.writeString(folder.resolve(name + ".java"), asClass(name, block.group(1))));
      }
    }
    assertThat(sources).isNotEmpty();
    JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
    StringWriter errors = new StringWriter();
    List<String> options =
        List.of("-proc:none", "-nowarn", "-encoding", "UTF-8", "-d", folder.toString());
    try (var files = compiler.getStandardFileManager(null, null, null)) {
      var units = files.getJavaFileObjectsFromPaths(sources);
      boolean compiled = compiler.getTask(errors, files, null, options, null, units).call();
      assertThat(compiled).as("%s", errors).isTrue();
    }
  }

  @Test
  void everyLinkLeadsToAFileAndAHeading() throws IOException {
    List<String> broken = new ArrayList<>();
    for (Path page : pages()) {
      for (MatchResult link : matches(LINK, page)) {
        Path target = link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
        if (!Files.exists(target)
            || (link.group(2) != null && !anchors(target).contains(link.group(2)))) {
          broken.add(page.getFileName() + link.group());
        }
      }
    }
    assertThat(broken).isEmpty();
  }

  @Test
  void theReadmeListsEveryPage() throws IOException {
    String readme = Files.readString(ROOT.resolve("README.md"));
    for (Path page : pages().subList(1, pages().size())) {
      assertThat(readme).contains("(docs/" + page.getFileName());
    }
  }

  private static List<String> anchors(Path page) throws IOException {
    return Files.readAllLines(page).stream()
        .filter(line -> line.startsWith("#"))
        .map(line -> line.replaceAll("[^\\w -]", "").strip().replace(' ', '-'))
        .map(anchor -> anchor.toLowerCase(Locale.ROOT))
        .toList();
  }
}
