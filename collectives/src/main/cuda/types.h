// The kernel includes no system header, so that it compiles with no CUDA toolkit.
#pragma once

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;

// A place in global memory. It is no pointer, so that every access goes through primitives.h.
using Address = u64;

// What a thread moves with one instruction.
struct Pack {
  u64 low, high;
};

constexpr u32 PACK_BYTES = sizeof(Pack);
