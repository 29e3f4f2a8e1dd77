package org.dl4jdist.collectives.control;

import org.dl4jdist.collectives.wire.Encoder;

/** The first field of every frame between a rank and the coordinator. */
enum Op {
  /** From a rank: its {@link Application}. */
  APPLY,
  /** From a rank: its time for joining is up. */
  GIVE_UP,
  /** To a rank: this is still an earlier group, so apply again. */
  AGAIN,
  /** To all: the session's id and every application. */
  ROSTER,
  /** Either way: the other rank, a topic and a payload. */
  MESSAGE,
  /** Either way: an encoded failure. */
  ABORT,
  /** Either way: the rank, whether it closed or exited, and its farewell. */
  LEAVE,
  /** To all: the coordinator retires, so hold further frames. From a rank: it does so. */
  PAUSE,
  /** To all: the ranks that remain. The first of them is the new coordinator. */
  MOVE;

  Encoder frame() {
    return new Encoder().putEnum(this);
  }
}
