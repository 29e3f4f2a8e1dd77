package org.dl4jdist.checkpoint;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Base64;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.dataset.api.preprocessor.Normalizer;
import org.nd4j.linalg.dataset.api.preprocessor.serializer.NormalizerSerializer;

/** A normalizer as a manifest's text: ND4J's own format, which holds numbers and no objects. */
final class Normalizers {
  private Normalizers() {}

  static String encode(@Nullable Normalizer<?> normalizer) throws IOException {
    if (normalizer == null) {
      return "";
    }
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    NormalizerSerializer.getDefault().write(normalizer, bytes);
    return Base64.getEncoder().encodeToString(bytes.toByteArray());
  }

  static @Nullable Normalizer<?> decode(String text) throws IOException {
    if (text.isEmpty()) {
      return null;
    }
    try {
      return NormalizerSerializer.getDefault()
          .restore(new ByteArrayInputStream(Base64.getDecoder().decode(text)));
    } catch (Exception e) {
      throw new IOException("The checkpoint's normalizer cannot be read: " + e, e);
    }
  }
}
