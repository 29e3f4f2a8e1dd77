// The CPU's version of src/main/cuda/ptx/primitives.h, which says what each of these means.
#pragma once

#include "types.h"

#define DEVICE inline
#define KERNEL(maxThreads) extern "C" void
#define UNROLLED
#define ROLLED
#define BLOCK_SHARED(Type, name) Type& name = *static_cast<Type*>(blockMemory(sizeof(Type)))

constexpr u32 SPINS_PER_ABORT_CHECK = 4;

// So short that the tests see flags come round again.
constexpr u64 FLAG_PERIOD = 4;

void* blockMemory(u64 bytes);
void* checkedAccess(Address address, u32 bytes);

u32 threadIndex();
u32 threadCount();
u32 blockIndex();
bool syncAny(bool condition);
void pauseSpin();

template <class T>
inline T load(Address address) {
  return __atomic_load_n(static_cast<T*>(checkedAccess(address, sizeof(T))), __ATOMIC_ACQUIRE);
}

template <class T>
inline void store(Address address, T value) {
  __atomic_store_n(static_cast<T*>(checkedAccess(address, sizeof(T))), value, __ATOMIC_RELEASE);
}

inline u64 loadConstant(Address address) { return load<u64>(address); }
inline u64 loadAcquire(Address address) { return load<u64>(address); }
inline void storeRelease(Address address, u64 value) { store(address, value); }

// Only each half is atomic, which is all that a GPU promises.
inline Pack loadPack(Address address) {
  auto* words = static_cast<volatile u64*>(checkedAccess(address, sizeof(Pack)));
  return {words[0], words[1]};
}

inline void storePack(Address address, Pack pack) {
  auto* words = static_cast<volatile u64*>(checkedAccess(address, sizeof(Pack)));
  words[0] = pack.low;
  words[1] = pack.high;
}

inline float halfToFloat(u16 bits) { return __builtin_bit_cast(_Float16, bits); }
inline u16 floatToHalf(float value) { return __builtin_bit_cast(u16, _Float16(value)); }
