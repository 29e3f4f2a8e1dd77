package org.dl4jdist.collectives.backend.nccl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import java.io.IOException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.collectives.backend.Backend;
import org.dl4jdist.collectives.backend.foreign.Libraries;
import org.dl4jdist.collectives.settings.Settings;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The binding against the real library and its header, as far as that goes with no GPU. */
@Tag("nccl")
class NcclLibraryTest {
  private static Settings settings;
  private static NativeLibrary library;
  private static String header;

  @BeforeAll
  static void find() throws IOException {
    String prefix = System.getProperty("prefix.nccl");
    assumeTrue(prefix != null, "needs -Dprefix.nccl");
    settings = Settings.builder().backend("nccl").set("CONDA_PREFIX", prefix).build();
    library = NcclBackend.find(settings);
    header = Files.readString(Path.of(prefix, "include", "nccl.h"));
  }

  private static String find(String pattern) {
    Matcher matcher = Pattern.compile(pattern).matcher(header);
    assertThat(matcher.find()).as("nccl.h has %s", pattern).isTrue();
    return matcher.group(1);
  }

  private static int constant(String name) {
    return Integer.parseInt(find("\\b" + name + "\\s+=?\\s*(\\d+)"));
  }

  /** Returns how a C parameter is passed: as an int, as a 64-bit word, or as the id by value. */
  private static String passing(String parameter) {
    if (parameter.matches(".*(\\*|size_t|ncclComm_t|cudaStream_t).*")) {
      return "word";
    }
    return parameter.contains("ncclUniqueId") ? "id" : "int";
  }

  private static String passing(Class<?> type) {
    return type == int.class ? "int" : type == Nccl.UniqueId.class ? "id" : "word";
  }

  @Test
  void everyFunctionResolvesAndTakesWhatTheHeaderSays() {
    List<Method> functions =
        Arrays.stream(Nccl.class.getDeclaredMethods())
            .filter(method -> Modifier.isAbstract(method.getModifiers()))
            .toList();
    assertThat(functions).hasSize(16);
    for (Method function : functions) {
      assertThat(Libraries.has(library, function.getName())).as(function.getName()).isTrue();
      String parameters =
          find("(?m)^(?:ncclResult_t|const char\\*)\\s+" + function.getName() + "\\(([^)]*)\\)");
      assertThat(Arrays.stream(function.getParameterTypes()).map(NcclLibraryTest::passing).toList())
          .as(function.getName())
          .isEqualTo(
              Arrays.stream(parameters.replace('\n', ' ').split(","))
                  .filter(parameter -> !parameter.isBlank() && !parameter.equals("void"))
                  .map(NcclLibraryTest::passing)
                  .toList());
    }
  }

  @Test
  void constantsAndTheIdsSizeMatchTheHeader() {
    assertThat(new Nccl.UniqueId().size()).isEqualTo(constant("NCCL_UNIQUE_ID_BYTES"));
    assertThat(Nccl.SUCCESS).isEqualTo(constant("ncclSuccess"));
    assertThat(Nccl.IN_PROGRESS).isEqualTo(constant("ncclInProgress"));
    for (String name :
        "Int8 Uint8 Int32 Uint32 Int64 Uint64 Float16 Float32 Float64 Bfloat16".split(" ")) {
      assertThat(Nccl.dataType(ElementType.valueOf(name.toUpperCase(Locale.ROOT))))
          .isEqualTo(constant("nccl" + name));
    }
    Map.of(
            ReduceOp.SUM,
            "Sum",
            ReduceOp.PRODUCT,
            "Prod",
            ReduceOp.MAX,
            "Max",
            ReduceOp.MIN,
            "Min",
            ReduceOp.AVG,
            "Avg")
        .forEach(
            (op, name) ->
                assertThat(Nccl.redOp(op, ElementType.FLOAT32)).isEqualTo(constant("nccl" + name)));
  }

  @Test
  void theLibraryTellsItsVersionAndItsErrors() {
    Nccl nccl = Native.load(library.getFile().getPath(), Nccl.class);
    assertThat(NcclBackend.version(nccl)).isEqualTo(constant("NCCL_VERSION_CODE"));
    assertThatThrownBy(() -> Nccl.check(nccl, constant("ncclInvalidArgument"), "a test"))
        .hasMessageContaining("invalid argument");
  }

  @Test
  void withNoGpuOpeningThrowsAndTheJvmLives() {
    assertThatThrownBy(() -> Backend.connect(settings))
        .isInstanceOf(RuntimeException.class)
        .hasMessageMatching("(?s).*(driver|GPU).*");
  }
}
