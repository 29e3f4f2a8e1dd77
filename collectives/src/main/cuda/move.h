// Reduces one slice from its sources into its destinations, with all threads of a block.
// A thread reads and writes the same packs of every operand, so a destination may be a source.
#pragma once

#include "elements.h"
#include "fifo.h"

// Where one operand has the slice.
struct Port {
  Address address;
  u32 flag;  // not zero if the slice is made of LL lines
};

struct Move {
  const Port* ports;
  u32 sourceCount;
  u32 operandCount;
  u32 bytes;
  bool wide;  // whether every port is aligned to a pack and has no flags
  Reduction reduction;
  i32 divisor;
  Address status;
};

// Reads up to a pack in pieces of type T, for a port's misaligned or last bytes.
template <class T>
DEVICE Pack loadPieces(Address address, u32 bytes) {
  Pack pack{0, 0};
  ROLLED for (u32 at = 0; at < bytes; at += sizeof(T)) {
    u64 piece = u64(load<T>(address + at)) << at % 8 * 8;
    pack = at < 8 ? Pack{pack.low | piece, pack.high} : Pack{pack.low, pack.high | piece};
  }
  return pack;
}

template <class T>
DEVICE void storePieces(Address address, u32 bytes, Pack pack) {
  ROLLED for (u32 at = 0; at < bytes; at += sizeof(T)) {
    store<T>(address + at, (at < 8 ? pack.low : pack.high) >> at % 8 * 8);
  }
}

// Reads the pack at an offset from any kind of port. Returns false on abort.
DEVICE bool loadFrom(Port port, u32 offset, u32 bytes, Address status, Pack& pack) {
  if (port.flag) {
    Address lines = port.address + 2 * offset;
    return spinUntil(status, [&] {
      bool low = tryLoadLine(lines, port.flag, pack.low);
      bool high = tryLoadLine(lines + LINE_BYTES, port.flag, pack.high);
      return low && high;
    });
  }
  Address address = port.address + offset;
  u32 alignment = u32(address) | bytes;
  pack = alignment % PACK_BYTES == 0    ? loadPack(address)
         : alignment % sizeof(u32) == 0 ? loadPieces<u32>(address, bytes)
                                        : loadPieces<u8>(address, bytes);
  return true;
}

DEVICE void storeTo(Port port, u32 offset, u32 bytes, Pack pack) {
  Address address = port.address + offset;
  u32 alignment = u32(address) | bytes;
  if (port.flag) {
    storeLine(address + offset, port.flag, pack.low);
    storeLine(address + offset + LINE_BYTES, port.flag, pack.high);
  } else if (alignment % PACK_BYTES == 0) {
    storePack(address, pack);
  } else if (alignment % sizeof(u32) == 0) {
    storePieces<u32>(address, bytes, pack);
  } else {
    storePieces<u8>(address, bytes, pack);
  }
}

// The one reduction loop. `read` and `write` move this thread's packs at one port.
template <class Format, u32 PACKS, class Read, class Write>
DEVICE bool reducePacks(const Move& move, Read read, Write write) {
  Accumulator<Format, PACKS> result{};
  Pack packs[PACKS]{};
  ROLLED for (u32 i = 0; i < move.sourceCount; i++) {
    if (!read(move.ports[i], packs)) return false;
    if (i == 0) {
      result.start(packs);
    } else {
      result.fold(move.reduction, packs);
    }
  }
  if (move.divisor > 1) result.divide(move.divisor);
  result.finish(packs);
  ROLLED for (u32 i = move.sourceCount; i < move.operandCount; i++) write(move.ports[i], packs);
  return true;
}

// Moves whole, aligned packs. Many loads in flight are what fills a GPU's memory bus, and the
// registers hold fewer packs of narrow elements.
template <class Format>
DEVICE void moveWide(const Move& move, u32 bytes) {
  constexpr u32 ELEMENT = sizeof(typename Format::Stored);
  constexpr u32 PACKS = ELEMENT >= 4 ? 4 : ELEMENT;
  u32 stride = threadCount() * PACK_BYTES;
  ROLLED for (u32 first = threadIndex() * PACK_BYTES; first < bytes; first += PACKS * stride) {
    auto read = [&](Port port, Pack(&packs)[PACKS]) {
      UNROLLED for (u32 i = 0; i < PACKS; i++) {
        if (u32 at = first + i * stride; at < bytes) packs[i] = loadPack(port.address + at);
      }
      return true;
    };
    auto write = [&](Port port, Pack(&packs)[PACKS]) {
      UNROLLED for (u32 i = 0; i < PACKS; i++) {
        if (u32 at = first + i * stride; at < bytes) storePack(port.address + at, packs[i]);
      }
    };
    reducePacks<Format, PACKS>(move, read, write);
  }
}

template <class Format>
DEVICE bool moveAs(const Move& move) {
  u32 wideBytes = move.wide ? move.bytes / PACK_BYTES * PACK_BYTES : 0;
  moveWide<Format>(move, wideBytes);
  u32 stride = threadCount() * PACK_BYTES;
  ROLLED for (u32 at = wideBytes + threadIndex() * PACK_BYTES; at < move.bytes; at += stride) {
    u32 bytes = move.bytes - at < PACK_BYTES ? move.bytes - at : PACK_BYTES;
    auto read = [&](Port port, Pack(&packs)[1]) {
      return loadFrom(port, at, bytes, move.status, packs[0]);
    };
    auto write = [&](Port port, Pack(&packs)[1]) { storeTo(port, at, bytes, packs[0]); };
    if (!reducePacks<Format, 1>(move, read, write)) return false;
  }
  return true;
}

// Returns false on abort.
DEVICE bool moveSlice(Type type, Move move) {
  if (type == BOOL && move.reduction < BAND) {
    move.reduction = move.reduction == SUM || move.reduction == MAX ? BOR : BAND;
  }
  bool copies = move.sourceCount == 1 && move.divisor == 1;
  switch (copies || move.reduction >= BAND ? BOOL : type) {
    case INT8: return moveAs<Plain<i8>>(move);
    case UINT8: return moveAs<Plain<u8>>(move);
    case INT16: return moveAs<Plain<i16>>(move);
    case UINT16: return moveAs<Plain<u16>>(move);
    case INT32: return moveAs<Plain<i32>>(move);
    case UINT32: return moveAs<Plain<u32>>(move);
    case INT64: return moveAs<Plain<i64>>(move);
    case UINT64: return moveAs<Plain<u64>>(move);
    case FLOAT16: return moveAs<Half>(move);
    case BFLOAT16: return moveAs<BFloat>(move);
    case FLOAT32: return moveAs<Plain<float>>(move);
    case FLOAT64: return moveAs<Plain<double>>(move);
    default: return moveAs<Bits>(move);
  }
}
