package org.dl4jdist.collectives.rendezvous;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StoresTest {
  @Test
  void theLastValueOfEachKeyIsRead(@TempDir Path directory) throws IOException {
    for (Store store : List.of(Store.inMemory(), new FileStore(directory.resolve("job")))) {
      try (store) {
        assertThat(store.get("../a", Duration.ofMillis(5))).isEmpty();
        store.set("../a", new byte[] {1});
        store.set("b", new byte[0]);
        store.set("../a", new byte[] {2});
        assertThat(store.get("../a", Duration.ZERO).orElseThrow()).containsExactly(2);
        assertThat(store.get("b", Duration.ZERO).orElseThrow()).isEmpty();
      }
    }
    assertThat(directory).isEmptyDirectory();
  }

  @Test
  void aFilePastTheLimitIsRefused(@TempDir Path directory) throws IOException {
    Files.write(directory.resolve("job.key"), new byte[Store.MAX_VALUE_BYTES + 1]);
    assertThatIOException()
        .isThrownBy(() -> new FileStore(directory.resolve("job")).get("key", Duration.ZERO))
        .withMessageContaining("past the limit");
  }

  @Test
  void anAgentsReplyIsReadOnlyIfItsLengthIsTrue() throws IOException {
    var random = new Random(1);
    for (int i = 0; i < 1000; i++) {
      long length = random.nextLong() >> random.nextInt(64);
      byte[] body = new byte[random.nextInt(64)];
      random.nextBytes(body);
      ByteBuffer reply = ByteBuffer.allocate(8 + body.length).order(ByteOrder.nativeOrder());
      var in = new ByteArrayInputStream(reply.putLong(length).put(body).array());
      if (length >= 0 && length <= body.length) {
        assertThat(AgentStore.readValue(in)).isEqualTo(Arrays.copyOf(body, (int) length));
      } else {
        assertThatIOException().isThrownBy(() -> AgentStore.readValue(in));
      }
    }
  }
}
