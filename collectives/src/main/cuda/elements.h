// Arithmetic on the elements of a pack, with the meaning that ReduceOp.java gives it.
#pragma once

#include "launch.h"

// A format says how an element is stored, and in which type a step computes with it.
template <class T>
struct Plain {
  using Stored = T;
  using Wide = T;
  DEVICE static Wide widen(Stored value) { return value; }
  DEVICE static Stored narrow(Wide value) { return value; }
};

struct Half {
  using Stored = u16;
  using Wide = float;
  DEVICE static Wide widen(Stored bits) { return halfToFloat(bits); }
  DEVICE static Stored narrow(Wide value) { return floatToHalf(value); }
};

struct BFloat {
  using Stored = u16;
  using Wide = float;
  DEVICE static Wide widen(Stored bits) { return __builtin_bit_cast(float, u32(bits) << 16); }
  DEVICE static Stored narrow(Wide value) {
    u32 bits = __builtin_bit_cast(u32, value);
    return value != value ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
  }
};

// Copies and bitwise reductions do not care where elements end.
struct Bits : Plain<u64> {};

template <class Format>
constexpr bool IS_BITS = __is_same(Format, Bits);

template <class T>
constexpr bool IS_FLOATING = __is_same(T, float) || __is_same(T, double);

// Floating-point minimum and maximum keep a NaN and put -0 below +0, as Java's do.
template <Reduction R, class T>
DEVICE T extreme(T a, T b) {
  T result = (R == MIN ? a < b : a > b) || a != a ? a : b;
  if constexpr (IS_FLOATING<T>) {
    if (a == 0 && b == 0) result = R == MIN ? -(-a - b) : a + b;
  }
  return result;
}

template <Reduction R, class T>
DEVICE T combine(T a, T b) {
  if constexpr (R == MIN || R == MAX) {
    return extreme<R>(a, b);
  } else if constexpr (IS_FLOATING<T>) {
    return R == SUM ? a + b : a * b;
  } else {
    u64 x = a, y = b;  // unsigned arithmetic wraps around
    return R == SUM ? x + y : R == PRODUCT ? x * y : R == BAND ? x & y : R == BOR ? x | y : x ^ y;
  }
}

// The running result for some packs. It lives in registers, so all its loops are unrolled.
template <class Format, u32 PACKS>
class Accumulator {
 public:
  DEVICE void start(const Pack (&packs)[PACKS]) {
    UNROLLED for (u32 i = 0; i < PACKS * LANES; i++) values[i] = element(packs, i);
  }

  // The choice is made once for all elements, and is the same in every thread.
  DEVICE void fold(Reduction reduction, const Pack (&packs)[PACKS]) {
    if constexpr (IS_BITS<Format>) {
      if (reduction == BAND) return fold<BAND>(packs);
      if (reduction == BOR) return fold<BOR>(packs);
      return fold<BXOR>(packs);
    } else {
      if (reduction == PRODUCT) return fold<PRODUCT>(packs);
      if (reduction == MIN) return fold<MIN>(packs);
      if (reduction == MAX) return fold<MAX>(packs);
      return fold<SUM>(packs);
    }
  }

  DEVICE void divide(i32 divisor) {
    if constexpr (!IS_BITS<Format>) {
      UNROLLED for (u32 i = 0; i < PACKS * LANES; i++) values[i] = values[i] / divisor;
    }
  }

  DEVICE void finish(Pack (&packs)[PACKS]) const {
    UNROLLED for (u32 p = 0; p < PACKS; p++) {
      Lanes lanes;
      UNROLLED for (u32 i = 0; i < LANES; i++) lanes.at[i] = Format::narrow(values[p * LANES + i]);
      packs[p] = __builtin_bit_cast(Pack, lanes);
    }
  }

 private:
  static constexpr u32 LANES = PACK_BYTES / sizeof(typename Format::Stored);

  struct Lanes {
    typename Format::Stored at[LANES];
  };

  typename Format::Wide values[PACKS * LANES];

  DEVICE static typename Format::Wide element(const Pack (&packs)[PACKS], u32 i) {
    return Format::widen(__builtin_bit_cast(Lanes, packs[i / LANES]).at[i % LANES]);
  }

  template <Reduction R>
  DEVICE void fold(const Pack (&packs)[PACKS]) {
    UNROLLED for (u32 i = 0; i < PACKS * LANES; i++) {
      values[i] = combine<R>(values[i], element(packs, i));
    }
  }
};
