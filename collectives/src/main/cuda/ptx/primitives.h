// All that the kernel needs from a GPU. The tests compile the same kernel over a CPU's version.
#pragma once

#include "types.h"

#define DEVICE __attribute__((device, always_inline)) inline
#define KERNEL(maxThreads) extern "C" __attribute__((global, launch_bounds(maxThreads, 1))) void
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("nounroll")
#define BLOCK_SHARED(Type, name) __attribute__((shared)) Type name

// The abort flag is in host memory, a microsecond away.
constexpr u32 SPINS_PER_ABORT_CHECK = 1024;

// The LL protocol's flags repeat after this many laps of a FIFO.
constexpr u64 FLAG_PERIOD = 1ull << 31;

DEVICE u32 threadIndex() { return __nvvm_read_ptx_sreg_tid_x(); }
DEVICE u32 threadCount() { return __nvvm_read_ptx_sreg_ntid_x(); }
DEVICE u32 blockIndex() { return __nvvm_read_ptx_sreg_ctaid_x(); }

// A barrier for the block, which returns whether any thread passed true. Threads reach it from
// spins of different lengths, so it is not the form that needs a converged warp.
DEVICE bool syncAny(bool condition) {
  u32 any;
  asm volatile(
      "{ .reg .pred p; setp.ne.u32 p, %1, 0; barrier.red.or.pred p, 0, p; selp.u32 %0, 1, 0, p; }"
      : "=r"(any)
      : "r"(u32(condition))
      : "memory");
  return any;
}

// Called in every turn of a spin. A GPU schedules the other warps by itself.
DEVICE void pauseSpin() {}

// Aligned accesses that pass the multiprocessor's own cache.
template <class T>
DEVICE T load(Address address) {
  return *(volatile __attribute__((address_space(1))) T*)address;
}

template <class T>
DEVICE void store(Address address, T value) {
  *(volatile __attribute__((address_space(1))) T*)address = value;
}

// Reads a word that no kernel writes.
DEVICE u64 loadConstant(Address address) {
  return *(const __attribute__((address_space(1))) u64*)address;
}

DEVICE u64 loadAcquire(Address address) {
  u64 value;
  asm volatile("ld.acquire.sys.global.u64 %0, [%1];" : "=l"(value) : "l"(address) : "memory");
  return value;
}

// Also releases what other threads of the block wrote before the last barrier.
DEVICE void storeRelease(Address address, u64 value) {
  asm volatile("st.release.sys.global.u64 [%0], %1;" ::"l"(address), "l"(value) : "memory");
}

// 128-bit accesses. Each half is atomic, even over PCIe.
DEVICE Pack loadPack(Address address) {
  Pack pack;
  asm volatile("ld.volatile.global.v2.u64 {%0, %1}, [%2];"
               : "=l"(pack.low), "=l"(pack.high)
               : "l"(address));
  return pack;
}

DEVICE void storePack(Address address, Pack pack) {
  asm volatile("st.volatile.global.v2.u64 [%0], {%1, %2};" ::"l"(address), "l"(pack.low),
               "l"(pack.high));
}

DEVICE float halfToFloat(u16 bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

DEVICE u16 floatToHalf(float value) {
  u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}
