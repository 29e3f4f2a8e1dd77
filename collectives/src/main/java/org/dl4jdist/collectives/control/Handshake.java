package org.dl4jdist.collectives.control;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.dl4jdist.collectives.wire.Decoder;
import org.dl4jdist.collectives.wire.Encoder;
import org.dl4jdist.collectives.wire.Frames;
import org.dl4jdist.collectives.wire.WireFormatException;
import org.jspecify.annotations.Nullable;

/**
 * The three frames that open every connection, run on the control thread without blocking:
 *
 * <ol>
 *   <li>listener: magic, protocol, nonce;
 *   <li>dialer: nonce, intent, and an HMAC of both nonces and the intent;
 *   <li>listener: its own HMAC of them, or nothing to refuse.
 * </ol>
 *
 * The dialer proves itself first, so a stranger who connects learns nothing about the secret.
 */
final class Handshake {
  static final int MAX_FRAME_BYTES = 4096;
  private static final long MAGIC = 0x444C344A44495354L; // "DL4JDIST"
  private static final int PROTOCOL = 1;

  /** A socket whose other end knows the secret. It is still registered with the loop. */
  record Proved(SocketChannel channel, Intent intent) {}

  /** The other end is one of ours, and trying again would not help. */
  static final class RefusedException extends IOException {
    private static final long serialVersionUID = 1L;

    RefusedException(String message) {
      super(message);
    }
  }

  private interface Step {
    void take(Decoder frame) throws IOException;
  }

  private final EventLoop loop;
  private final SocketChannel channel;
  private final Frames frames = new Frames(MAX_FRAME_BYTES);
  private final byte[] nonce = Secret.nonce();
  private final CompletableFuture<Proved> result = new CompletableFuture<>();
  private Step next = frame -> {};

  private Handshake(EventLoop loop, SocketChannel channel) {
    this.loop = loop;
    this.channel = channel;
  }

  /** Connects within {@code reach}, and has the listener's answer within {@code patience}. */
  static CompletableFuture<Proved> dial(
      EventLoop loop,
      InetSocketAddress address,
      Intent intent,
      Secret secret,
      Duration reach,
      Duration patience) {
    Handshake dialer;
    try {
      dialer = new Handshake(loop, SocketChannel.open());
    } catch (IOException e) {
      return CompletableFuture.failedFuture(e);
    }
    dialer.next = greeting -> dialer.prove(greeting, intent, secret);
    loop.execute(() -> dialer.connect(address, reach, patience));
    return dialer.result;
  }

  /** Greets a new connection; {@code secrets} gives the key for an intent, or null to hang up. */
  static Handshake answer(
      EventLoop loop, SocketChannel channel, Function<Intent, @Nullable Secret> secrets) {
    var listener = new Handshake(loop, channel);
    listener.next = proof -> listener.check(proof, secrets);
    try {
      listener.open();
      listener.send(new Encoder().putLong(MAGIC).putInt(PROTOCOL).putBytes(listener.nonce));
    } catch (IOException e) {
      listener.fail(e);
    }
    return listener;
  }

  CompletableFuture<Proved> result() {
    return result;
  }

  void fail(IOException cause) {
    if (!result.isDone()) {
      EventLoop.discard(channel);
      result.completeExceptionally(cause);
    }
  }

  private void connect(InetSocketAddress address, Duration reach, Duration patience) {
    try {
      loop.register(channel, SelectionKey.OP_CONNECT, this::ready);
      if (channel.connect(address)) {
        open();
      }
    } catch (IOException e) {
      fail(e);
    } catch (IllegalArgumentException e) {
      fail(new IOException("the address cannot be used here", e));
    }
    if (!result.isDone()) {
      loop.after(patience, () -> fail(new SocketTimeoutException("it does not answer")));
      loop.after(
          reach,
          () -> {
            if (channel.isConnectionPending()) {
              fail(new SocketTimeoutException("the connection timed out"));
            }
          });
    }
  }

  private void open() throws IOException {
    // TCP lets a socket that dials a free local port connect to itself.
    if (channel.getLocalAddress().equals(channel.getRemoteAddress())) {
      throw new IOException("nothing listens there");
    }
    channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
    loop.register(channel, SelectionKey.OP_READ, this::ready);
  }

  private void ready() {
    try {
      if (channel.isConnectionPending()) {
        if (channel.finishConnect()) {
          open();
        }
        return;
      }
      byte[] frame = frames.read(channel);
      if (frame != null) {
        next.take(new Decoder(frame));
      }
    } catch (IOException e) {
      fail(e);
    } catch (WireFormatException e) {
      fail(new IOException("another program has that port", e));
    }
  }

  private void prove(Decoder greeting, Intent intent, Secret secret) throws IOException {
    if (greeting.getLong() != MAGIC) {
      throw new WireFormatException("wrong magic number");
    }
    if (greeting.getInt() != PROTOCOL) {
      throw new RefusedException("it runs another version of dl4j-distributed");
    }
    byte[] theirs = greeting.getBytes();
    Encoder proof = intent.write(new Encoder().putBytes(nonce));
    send(proof.putBytes(secret.sign(transcript("dialer", theirs, nonce, intent))));
    byte[] expected = secret.sign(transcript("listener", theirs, nonce, intent));
    next = answer -> conclude(MessageDigest.isEqual(expected, answer.getBytes()), intent);
  }

  private void check(Decoder proof, Function<Intent, @Nullable Secret> secrets) throws IOException {
    byte[] theirs = proof.getBytes();
    Intent intent = Intent.read(proof);
    Secret secret = secrets.apply(intent);
    if (secret == null) {
      throw new IOException("nothing of that kind is expected here");
    }
    byte[] expected = secret.sign(transcript("dialer", nonce, theirs, intent));
    boolean proved = MessageDigest.isEqual(expected, proof.getBytes());
    byte[] answer =
        proved ? secret.sign(transcript("listener", nonce, theirs, intent)) : new byte[0];
    send(new Encoder().putBytes(answer));
    conclude(proved, intent);
  }

  private void conclude(boolean proved, Intent intent) throws IOException {
    if (!proved) {
      throw new RefusedException("it belongs to another job, or has a different DL4J_DIST_TOKEN");
    }
    loop.register(channel, 0, () -> {});
    result.complete(new Proved(channel, intent));
  }

  private static Encoder transcript(String side, byte[] listener, byte[] dialer, Intent intent) {
    return intent.write(new Encoder().putString(side).putBytes(listener).putBytes(dialer));
  }

  /** These frames are far smaller than the send buffer of a new socket. */
  private void send(Encoder message) throws IOException {
    ByteBuffer frame = Frames.wrap(message.toBytes());
    channel.write(frame);
    if (frame.hasRemaining()) {
      throw new IOException("the socket took only part of a handshake");
    }
  }
}
