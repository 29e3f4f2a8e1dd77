// A kernel's side of the FIFO that Fifo.java lays out, in two protocols.
//
// Simple: the block fills the payload, and one thread then releases the tail.
// LL: the payload is made of lines, in which every 4 bytes of data come with a flag that names the
// lap. A reader polls the data itself, which spares the fence and costs half the bandwidth. The
// first line holds the signature.
#pragma once

#include "launch.h"

constexpr u32 LINE_BYTES = PACK_BYTES;

// Waits for a condition. Every spin in the kernel is this one, so every spin ends on abort.
template <class Condition>
DEVICE bool spinUntil(Address status, Condition condition) {
  ROLLED for (u32 spins = 1; !condition(); spins++) {
    if (spins % SPINS_PER_ABORT_CHECK == 0 && load<u64>(FIELD(status, Status, abort))) return false;
    pauseSpin();
  }
  return true;
}

DEVICE void storeLine(Address line, u32 flag, u64 data) {
  u64 tag = u64(flag) << 32;
  storePack(line, {tag | u32(data), tag | data >> 32});
}

DEVICE bool tryLoadLine(Address line, u32 flag, u64& data) {
  Pack pack = loadPack(line);
  data = pack.high << 32 | u32(pack.low);
  return pack.low >> 32 == flag && pack.high >> 32 == flag;
}

// A slot that a step holds, from when it is claimed until it is passed on.
struct Claim {
  Address payload;
  Address counter;  // the tail that a sender publishes, or the head that a receiver does
  u64 next;         // the counter's next value
  u32 flag;         // zero in the Simple protocol
};

DEVICE Address slotOf(const End& end, u64 message) {
  return end.slots + (message & ((1ull << end.slotShift) - 1)) * end.slotStride;
}

// Names the end's next slot, and counts it as used.
DEVICE Claim advance(Address at, const End& end) {
  Address position = FIELD(at + sizeof(End), Position, message);
  u64 message = load<u64>(position);
  store<u64>(position, message + 1);
  u64 index = message & ((1ull << end.slotShift) - 1);
  u32 flag = end.flagged ? (message >> end.slotShift) % FLAG_PERIOD + 1 : 0;
  return {end.payloads + index * end.payloadStride, 0, message + 1, flag};
}

// Waits for a free slot and signs it. Returns false on abort.
DEVICE bool claimToSend(Address at, Address status, u64 signature, u64 bytes, Claim& claim) {
  End end = read<End>(at);
  claim = advance(at, end);
  u64 message = claim.next - 1;
  Address knownHead = FIELD(at + sizeof(End), Position, knownHead);
  u64 head = load<u64>(knownHead);
  auto hasRoom = [&] { return (message - head) >> end.slotShift == 0; };
  if (!hasRoom()) {
    if (!spinUntil(status, [&] { return head = loadAcquire(end.head), hasRoom(); })) return false;
    store<u64>(knownHead, head);
  }
  if (!claim.flag) {
    claim.counter = slotOf(end, message);
    store<u64>(FIELD(claim.counter, SlotHeader, bytes), bytes);
    store<u64>(FIELD(claim.counter, SlotHeader, signature), signature);
    return true;
  }
  // Lines that only short messages pass over are wiped long before their flag comes round again.
  if (claim.flag % (FLAG_PERIOD / 2) == 0) {
    ROLLED for (u64 line = 0; line < end.payloadBytes; line += LINE_BYTES) {
      storePack(claim.payload + line, {0, 0});
    }
  }
  storeLine(claim.payload, claim.flag, signature);
  claim.payload += LINE_BYTES;
  return true;
}

// Waits for the next message. Returns false on abort, or if it belongs to another call.
DEVICE bool claimToReceive(Address at, Address status, u64 signature, Claim& claim) {
  End end = read<End>(at);
  claim = advance(at, end);
  claim.counter = end.head;
  u64 found;
  if (claim.flag) {
    if (!spinUntil(status, [&] { return tryLoadLine(claim.payload, claim.flag, found); })) {
      return false;
    }
    claim.payload += LINE_BYTES;
  } else {
    Address slot = slotOf(end, claim.next - 1);
    if (!spinUntil(status, [&] { return loadAcquire(slot) >= claim.next; })) return false;
    found = load<u64>(FIELD(slot, SlotHeader, signature));
  }
  if (found != signature) store<u64>(FIELD(status, Status, disagreeing), end.peer + 1);
  return found == signature;
}

// Passes a slot on, after a barrier that follows the block's last use of it.
DEVICE void release(const Claim& claim) {
  if (!claim.flag) {
    storeRelease(claim.counter, claim.next);
  } else if (claim.counter) {
    // Every line has been compared with its flag, so no read is still under way.
    store<u64>(claim.counter, claim.next);
  }
}
