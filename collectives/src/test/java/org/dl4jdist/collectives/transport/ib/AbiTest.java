package org.dl4jdist.collectives.transport.ib;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("verbs-header")
class AbiTest {
  @Test
  void everySizeOffsetAndConstantEqualsTheInstalledHeaders(@TempDir Path directory)
      throws Exception {
    List<String> claims = new ArrayList<>();
    for (Field field : Field.values()) {
      claims.add(
          "offsetof(struct %s, %s) == %d".formatted(field.struct, field.member, field.offset));
      claims.add(
          "sizeof(((struct %s *) 0)->%s) == %d".formatted(field.struct, field.member, field.width));
    }
    for (var constant : Abi.class.getDeclaredFields()) {
      String name = constant.getName();
      String size = "sizeof(struct " + name.replace("SIZEOF_", "").toLowerCase(Locale.ROOT) + ")";
      claims.add((name.startsWith("SIZEOF_") ? size : name) + " == " + constant.getInt(null));
    }
    List<String> source =
        new ArrayList<>(List.of("#include <stddef.h>", "#include <infiniband/verbs.h>"));
    claims.forEach(claim -> source.add("_Static_assert(%1$s, \"%1$s\");".formatted(claim)));
    Path file = Files.write(directory.resolve("abi.c"), source);

    assertThat(claims).hasSizeGreaterThan(100);
    assertThat(Programs.run("gcc", "-fsyntax-only", file.toString())).isEmpty();
  }
}
