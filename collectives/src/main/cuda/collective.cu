// Interprets a Schedule: one launch is one call, and one block is one channel.
//
// In a step, thread i looks after operand i: it claims the slot, says where each slice lies, and
// passes the slot on. In between, the whole block moves the data.
#include "move.h"

struct Workspace {
  Claim claims[MAX_OPERANDS];
  Port ports[MAX_OPERANDS];
};

// One round of one chunk.
struct Slice {
  u64 offset;  // from the start of the array
  u32 bytes;
  u64 partBytes;
  bool continues;  // whether the chunk has data for the next round
};

// What a step moves in one round.
struct Cargo {
  u64 bytes;  // with every slice padded to whole packs
  u64 signature;
  bool continues;
};

DEVICE u64 least(u64 a, u64 b) { return a < b ? a : b; }

DEVICE u32 padded(u32 bytes) { return (bytes + PACK_BYTES - 1) / PACK_BYTES * PACK_BYTES; }

DEVICE Array arrayOf(const Launch& launch, Area area) {
  Array input = launch.input, output = launch.output;
  return area == INPUT ? input : output;
}

DEVICE Slice sliceOf(const Launch& launch, Area area, Chunk chunk, u64 round) {
  Array array = arrayOf(launch, area);
  Part part = array.unevenParts
                  ? read<Part>(array.unevenParts, chunk.part)
                  : Part{chunk.part * array.partBytes, array.partBytes, array.chunkBytes};
  u64 end = least(part.bytes, (chunk.index + 1) * part.chunkBytes);
  u64 start = least(end, chunk.index * part.chunkBytes + round * launch.sliceBytes);
  u64 left = end - start;
  return {part.offset + start, u32(least(left, launch.sliceBytes)), part.bytes,
          left > launch.sliceBytes};
}

// The parts' lengths join the signature, because in an uneven all-to-all only the two ends of a
// connection know them.
DEVICE Cargo weigh(const Launch& launch, const Step& step, u64 round) {
  Cargo cargo{0, launch.signature, false};
  ROLLED for (u32 i = 0; i < step.chunkCount; i++) {
    Slice slice = sliceOf(launch, step.measuredIn, read<Chunk>(step.chunks, i), round);
    cargo.bytes += padded(slice.bytes);
    cargo.signature += slice.partBytes;
    cargo.continues |= slice.continues;
  }
  return cargo;
}

DEVICE bool claimSlots(const Launch& launch, const Step& step, Cargo cargo, Claim* claims) {
  ROLLED for (u32 i = threadIndex(); i < step.operandCount; i += threadCount()) {
    Operand operand = read<Operand>(step.operands, i);
    if (operand.area != PEER) continue;
    Claim claim;
    bool claimed =
        i < step.sourceCount
            ? claimToReceive(operand.detail, launch.status, cargo.signature, claim)
            : claimToSend(operand.detail, launch.status, cargo.signature, cargo.bytes, claim);
    if (!claimed) {
      // The block's other threads may be waiting for ranks that will never send.
      store<u64>(FIELD(launch.status, Status, abort), 1);
      return false;
    }
    claims[i] = claim;
  }
  return true;
}

DEVICE Port locate(const Launch& launch, Operand operand, const Claim& claim, u32 chunkIndex,
                   u64 round, u32 slotOffset) {
  if (operand.area == PEER) {
    return {claim.payload + (claim.flag ? 2 * slotOffset : slotOffset), claim.flag};
  }
  Chunk chunk = read<Chunk>(operand.detail, chunkIndex);
  if (operand.area == SCRATCH) return {launch.scratch + chunk.index * launch.sliceBytes, 0};
  Address base = arrayOf(launch, operand.area).base;
  return {base + sliceOf(launch, operand.area, chunk, round).offset, 0};
}

// Returns false, in every thread, if the block must give up.
DEVICE bool runStep(const Launch& launch, const Step& step, u64 round, Cargo cargo,
                    Workspace& shared) {
  if (syncAny(!claimSlots(launch, step, cargo, shared.claims))) return false;
  u32 slotOffset = 0;
  ROLLED for (u32 c = 0; c < step.chunkCount; c++) {
    u32 bytes = sliceOf(launch, step.measuredIn, read<Chunk>(step.chunks, c), round).bytes;
    if (bytes == 0) continue;
    bool narrow = false;
    ROLLED for (u32 i = threadIndex(); i < step.operandCount; i += threadCount()) {
      Operand operand = read<Operand>(step.operands, i);
      Port port = locate(launch, operand, shared.claims[i], c, round, slotOffset);
      narrow |= port.flag || port.address % PACK_BYTES;
      shared.ports[i] = port;
    }
    bool wide = !syncAny(narrow);
    i32 divisor = step.completes && launch.reduction == AVG ? launch.ranks : 1;
    Move move{shared.ports, u32(step.sourceCount), u32(step.operandCount), bytes,
              wide,         launch.reduction,      divisor,                launch.status};
    if (syncAny(!moveSlice(launch.type, move))) return false;
    slotOffset += padded(bytes);
  }
  ROLLED for (u32 i = threadIndex(); i < step.operandCount; i += threadCount()) {
    if (read<Operand>(step.operands, i).area == PEER) release(shared.claims[i]);
  }
  return true;
}

DEVICE bool runChannel(const Launch& launch, Workspace& shared) {
  Channel channel = read<Channel>(launch.channels, blockIndex());
  bool continues = true;
  ROLLED for (u64 round = 0; continues; round++) {
    continues = false;
    ROLLED for (u32 i = 0; i < channel.stepCount; i++) {
      Step step = read<Step>(channel.steps, i);
      Cargo cargo = weigh(launch, step, round);
      continues |= cargo.continues;
      if (round > 0 && cargo.bytes == 0) continue;
      if (!runStep(launch, step, round, cargo, shared)) return false;
    }
  }
  return true;
}

KERNEL(MAX_THREADS) runSchedule(const Launch launch) {
  BLOCK_SHARED(Workspace, shared);
  // After a launch has given up, those queued behind it would send whatever it left behind.
  if (syncAny(threadIndex() == 0 && load<u64>(launch.poisoned) != 0)) return;
  if (!runChannel(launch, shared) && threadIndex() == 0) {
    store<u64>(FIELD(launch.status, Status, failedLaunch), launch.number);
    store<u64>(launch.poisoned, launch.number);
  }
}
