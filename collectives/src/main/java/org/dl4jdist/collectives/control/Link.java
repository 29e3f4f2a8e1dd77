package org.dl4jdist.collectives.control;

import java.io.IOException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayDeque;
import java.util.Queue;
import org.dl4jdist.collectives.wire.Decoder;
import org.dl4jdist.collectives.wire.Encoder;
import org.dl4jdist.collectives.wire.Frames;
import org.dl4jdist.collectives.wire.WireFormatException;
import org.jspecify.annotations.Nullable;

/**
 * Frames over an authenticated socket, with heartbeats. Sending never blocks, and may begin before
 * the socket exists. Used on the control thread only.
 */
final class Link {
  /** A timeout for {@link #watch} under which the peer may be silent for ever. */
  static final Duration NO_LIMIT = ChronoUnit.MILLENNIA.getDuration();

  private static final Duration BEAT = Duration.ofMillis(500);
  private static final Duration LINGER = Duration.ofSeconds(2);

  /** A busy machine can starve a thread for seconds, however short the timeout is. */
  private static final int FEWEST_BEATS = 8;

  private static final int FRAMES_PER_TURN = 256;

  interface Receiver {
    void frame(Link link, Decoder frame);

    /** Called once. The cause is a {@link SocketTimeoutException} if the peer fell silent. */
    void ended(Link link, IOException cause);
  }

  private final EventLoop loop;
  private final Frames incoming = new Frames(Frames.MAX_BYTES);
  private final Queue<ByteBuffer> outgoing = new ArrayDeque<>();
  private Receiver receiver;
  private @Nullable SelectionKey key;
  private long silentBeats;
  private long mostSilentBeats;
  private boolean finishing;
  private boolean finished;
  private boolean ended;

  Link(EventLoop loop, Receiver receiver) {
    this.loop = loop;
    this.receiver = receiver;
  }

  void handTo(Receiver next) {
    receiver = next;
  }

  void attach(SocketChannel channel) {
    if (ended) {
      EventLoop.discard(channel);
      return;
    }
    try {
      key = loop.register(channel, SelectionKey.OP_READ, this::ready);
      flush();
    } catch (IOException e) {
      EventLoop.discard(channel);
      end(e);
    }
  }

  void send(Encoder frame) {
    send(Frames.wrap(frame.toBytes()));
  }

  /** Sends a frame that may be shared with other links. */
  void send(ByteBuffer frame) {
    if (!ended && !finishing) {
      outgoing.add(frame.duplicate());
      flush();
    }
  }

  /**
   * Sends heartbeats from now on, and ends the link once the peer has been silent for {@code
   * timeout}. Silence is counted in our own beats, so a pause of this process is blamed on no one.
   * A later call changes the timeout.
   */
  void watch(Duration timeout) {
    boolean beating = mostSilentBeats > 0;
    // One beat for the age of the peer's last, and one so that a waiting call's report comes first.
    mostSilentBeats = Math.max(timeout.dividedBy(BEAT) + 2, FEWEST_BEATS);
    if (!beating) {
      beat();
    }
  }

  private void beat() {
    if (ended) {
      return;
    }
    if (++silentBeats > mostSilentBeats) {
      end(new SocketTimeoutException(BEAT.multipliedBy(mostSilentBeats - 1).toSeconds() + " s"));
      return;
    }
    if (outgoing.isEmpty()) {
      send(Frames.wrap(new byte[0]));
    }
    loop.after(BEAT, this::beat);
  }

  /**
   * Ends the link once the peer has read everything. Closing at once with unread input would reset
   * the connection, and the last frames, which say why it ends, could be lost.
   */
  void finish() {
    finishing = true;
    flush();
  }

  /** Ends the link shortly, even if it never gets a socket or cannot send what it holds. */
  void expire() {
    loop.after(LINGER, () -> end(new IOException("the link was finished")));
  }

  void end(IOException cause) {
    if (!ended) {
      ended = true;
      outgoing.clear();
      if (key != null) {
        EventLoop.discard(key.channel());
      }
      receiver.ended(this, cause);
    }
  }

  boolean hasEnded() {
    return ended;
  }

  private void ready() {
    flush();
    try {
      for (int i = 0; i < FRAMES_PER_TURN && key != null && !ended; i++) {
        silentBeats = 0;
        byte[] frame = incoming.read((SocketChannel) key.channel());
        if (frame == null) {
          return;
        }
        if (frame.length > 0) {
          receiver.frame(this, new Decoder(frame));
        }
      }
    } catch (IOException e) {
      end(e);
    } catch (WireFormatException e) {
      end(new IOException(e.getMessage(), e));
    }
  }

  private void flush() {
    if (key == null || ended || finished) {
      return;
    }
    var channel = (SocketChannel) key.channel();
    try {
      while (!outgoing.isEmpty()) {
        channel.write(outgoing.element());
        if (outgoing.element().hasRemaining()) {
          break;
        }
        outgoing.remove();
      }
      if (finishing && outgoing.isEmpty()) {
        finished = true;
        expire();
        channel.shutdownOutput();
      }
    } catch (IOException e) {
      // The reading side ends the link, after it has delivered the peer's last frames.
      outgoing.clear();
    }
    key.interestOps(SelectionKey.OP_READ | (outgoing.isEmpty() ? 0 : SelectionKey.OP_WRITE));
  }
}
