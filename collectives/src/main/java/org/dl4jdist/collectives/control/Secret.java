package org.dl4jdist.collectives.control;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;
import org.dl4jdist.collectives.wire.Encoder;

/** A key for one kind of connection, derived from the job's token. It never goes on the wire. */
final class Secret {
  private static final String HMAC = "HmacSHA256";
  private static final int NONCE_BYTES = 16;
  private static final SecureRandom RANDOM = new SecureRandom();

  private final byte[] key;

  Secret(byte[] key) {
    this.key = key.clone();
  }

  /** Ranks of different jobs have different keys, even when neither job has a token. */
  static Secret forJoining(Settings settings) {
    return derive(settings, new Encoder().putString("join").putString(settings.placement().job()));
  }

  /** The session's id is new in each run, so a rank of an earlier one cannot connect. */
  static Secret forData(Settings settings, byte[] session) {
    return derive(settings, new Encoder().putString("data").putBytes(session));
  }

  static Secret forObserving(Settings settings) {
    return derive(settings, new Encoder().putString("observe"));
  }

  private static Secret derive(Settings settings, Encoder use) {
    String token = "dl4j-dist:" + settings.get(Variable.TOKEN).orElse("");
    return new Secret(new Secret(token.getBytes(UTF_8)).sign(use));
  }

  static byte[] nonce() {
    byte[] nonce = new byte[NONCE_BYTES];
    RANDOM.nextBytes(nonce);
    return nonce;
  }

  byte[] sign(Encoder message) {
    try {
      Mac mac = Mac.getInstance(HMAC);
      mac.init(new SecretKeySpec(key, HMAC));
      return mac.doFinal(message.toBytes());
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("Every Java platform must provide " + HMAC, e);
    }
  }

  byte[] key() {
    return key.clone();
  }
}
