// What Java hands to the kernel. Every field is a 64-bit word, and every length is in bytes.
// The words chunk, slice, round, step and channel mean what they do in Schedule.java.
#pragma once

#include <primitives.h>

constexpr u32 MAX_THREADS = 512;
constexpr u32 MAX_OPERANDS = 256;

// The ordinals of ElementType and ReduceOp.
enum Type : u64 {
  INT8, UINT8, INT16, UINT16, INT32, UINT32, INT64, UINT64,
  FLOAT16, BFLOAT16, FLOAT32, FLOAT64, BOOL
};
enum Reduction : u64 { SUM, PRODUCT, MIN, MAX, AVG, BAND, BOR, BXOR };

// The ordinals of Schedule.Area, and one more for a connection.
enum Area : u64 { INPUT, OUTPUT, SCRATCH, PEER };

// Written by Program.java, once for each schedule.

struct Channel {
  Address steps;
  u64 stepCount;
};

struct Step {
  Address chunks;
  u64 chunkCount;
  Area measuredIn;   // the array whose parts give the chunks' lengths
  Address operands;  // the sources, then the destinations
  u64 sourceCount;
  u64 operandCount;
  u64 completes;
};

struct Operand {
  Area area;
  Address detail;  // an End for a peer, and otherwise a Chunk for each of the step's chunks
};

struct Chunk {
  u64 part;
  u64 index;  // within the part, or within the scratch memory of all channels
};

// Written by Link.java: this rank's end of one FIFO.
struct End {
  Address head;
  Address slots;
  u64 slotStride;
  Address payloads;  // apart from the slots' headers when a network card writes to the GPU
  u64 payloadStride;
  u64 payloadBytes;
  u64 slotShift;  // the logarithm of the number of slots
  u64 flagged;    // whether the LL protocol is spoken
  u64 peer;
};

// Follows an End, and is the kernel's own from launch to launch.
struct Position {
  u64 message;
  u64 knownHead;  // the head is in the peer's memory, and is read only when this is too old
};

// The words at the start of a slot, as in Fifo.java.
struct SlotHeader {
  u64 tail;
  u64 bytes;
  u64 signature;
};

// Written by KernelQueue.java and Extent.java, for each call.

struct Part {
  u64 offset;
  u64 bytes;
  u64 chunkBytes;
};

struct Array {
  Address base;
  Address unevenParts;  // a Part for each rank, or zero if all have the lengths below
  u64 partBytes;
  u64 chunkBytes;
};

// Pinned host memory, one for each stream.
struct Status {
  u64 abort;
  u64 failedLaunch;  // the number of the first launch that gave up
  u64 disagreeing;   // one more than the rank whose signature was refused
};

struct Launch {
  Address channels;
  Address scratch;
  Address status;
  Address poisoned;  // Status.failedLaunch again, in device memory, where it is cheap to read
  u64 number;
  u64 signature;
  u64 sliceBytes;
  Type type;
  Reduction reduction;
  u64 ranks;
  Array input;
  Array output;
};

#define FIELD(address, Struct, name) ((address) + __builtin_offsetof(Struct, name))

// Reads element `index` of an array that no kernel writes.
template <class T>
DEVICE T read(Address array, u64 index = 0) {
  struct {
    u64 word[sizeof(T) / sizeof(u64)];
  } words;
  UNROLLED for (u32 i = 0; i < sizeof(T) / sizeof(u64); i++) {
    words.word[i] = loadConstant(array + index * sizeof(T) + i * sizeof(u64));
  }
  return __builtin_bit_cast(T, words);
}
