// Runs the kernel's source on a stream's thread, with a fiber for each CUDA thread.
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <vector>

#include "collective.cu"
#include "stand_in.h"

// swapcontext makes a system call each time, which is far too slow for a barrier.
extern "C" void switchStack(void** save, void* resume);
asm(R"(
  .pushsection .text
  .hidden switchStack
  .globl switchStack
switchStack:
  push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx
  ret
  .popsection
)");

namespace {

constexpr size_t STACK_WORDS = 2048 + 8;  // not a power of two, so that stacks share no cache set
constexpr int SAVED_REGISTERS = 6;
constexpr unsigned YIELDS_BEFORE_SLEEP = 4;
constexpr unsigned LONGEST_SLEEP_MICROS = 1000;

struct Block {
  std::vector<char> memory;
  unsigned arrived = 0, barriers = 0;
  bool any = false, lastAny = false;
};

struct Fiber {
  void* stack;
  unsigned block, thread;
  unsigned barriers = 0;  // ahead of its block's while it waits at one
  bool ended = false;
};

struct Grid {
  int device;
  unsigned threads;
  const Launch* launch;
  std::vector<Block> blocks;
  Fiber* running = nullptr;
  void* scheduler = nullptr;
  bool advanced = false, faulted = false;
};

thread_local Grid* grid;
thread_local std::unique_ptr<void*[]> stacks;
thread_local size_t stackCount;

void suspend() { switchStack(&grid->running->stack, grid->scheduler); }

void runFiber() {
  runSchedule(*grid->launch);
  grid->running->ended = true;
  suspend();
}

void* newStack(size_t index) {
  void** top = &stacks[(index + 1) * STACK_WORDS - 2];
  *top = reinterpret_cast<void*>(runFiber);
  return top - SAVED_REGISTERS;
}

// The peers that a kernel waits for need the same few cores.
void idle(unsigned passes) {
  if (passes <= YIELDS_BEFORE_SLEEP) {
    sched_yield();
  } else {
    usleep(std::min(20 * passes, LONGEST_SLEEP_MICROS));
  }
}

}  // namespace

u32 threadIndex() { return grid->running->thread; }
u32 threadCount() { return grid->threads; }
u32 blockIndex() { return grid->running->block; }
void pauseSpin() { suspend(); }

void* blockMemory(u64 bytes) {
  std::vector<char>& memory = grid->blocks[blockIndex()].memory;
  memory.resize(bytes, char(0xCD));
  return memory.data();
}

bool syncAny(bool condition) {
  Block& block = grid->blocks[blockIndex()];
  grid->running->barriers++;
  grid->advanced = true;
  block.any |= condition;
  if (++block.arrived < grid->threads) {
    suspend();
  } else {
    block.lastAny = block.any;
    block.any = false;
    block.arrived = 0;
    block.barriers++;
  }
  return block.lastAny;
}

void* checkedAccess(Address address, u32 bytes) {
  char* memory = stand_in::resolveForKernel(grid->device, address, bytes);
  if (!memory || (address & (bytes - 1))) {
    fprintf(stderr, "Device %d, block %u, thread %u: %s access to %u bytes at %llx\n", grid->device,
            blockIndex(), threadIndex(), memory ? "misaligned" : "illegal", bytes, address);
    grid->faulted = true;
    suspend();
  }
  return memory;
}

size_t stand_in::parameterBytes() { return sizeof(Launch); }

bool stand_in::runKernel(int device, unsigned blocks, unsigned threads, const void* parameter) {
  Grid own{device, threads, static_cast<const Launch*>(parameter), std::vector<Block>(blocks)};
  grid = &own;
  size_t left = size_t(blocks) * threads;
  if (stackCount < left) {
    stacks.reset(new void*[left * STACK_WORDS]);
    stackCount = left;
  }
  std::vector<Fiber> fibers;
  for (unsigned i = 0; i < left; i++) fibers.push_back({newStack(i), i / threads, i % threads});
  for (unsigned idlePasses = 0; left > 0;) {
    own.advanced = false;
    for (Fiber& fiber : fibers) {
      if (fiber.ended || fiber.barriers != own.blocks[fiber.block].barriers) continue;
      own.running = &fiber;
      switchStack(&own.scheduler, fiber.stack);
      if (own.faulted) return false;
      left -= fiber.ended;
    }
    idlePasses = own.advanced ? 0 : idlePasses + 1;
    if (idlePasses > 0 && left > 0) idle(idlePasses);
  }
  return true;
}
