// A stand-in for libcuda.so.1 that runs the real kernel source on the CPU, for tests only.
//
// It is stricter than a GPU wherever that exposes a mistake: the host faults on device memory, new
// memory holds rubbish, every access by a kernel is checked for bounds, alignment and peer access,
// freeing waits for the device, and a stream puts its work off until something waits for it.
// It says nothing about the PTX, warps, weak memory ordering or speed.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#define EXPORT extern "C" __attribute__((visibility("default")))

namespace stand_in {

enum Result {
  SUCCESS = 0,
  INVALID_VALUE = 1,
  OUT_OF_MEMORY = 2,
  NO_DEVICE = 100,
  INVALID_DEVICE = 101,
  INVALID_CONTEXT = 201,
  PEER_ACCESS_UNSUPPORTED = 217,
  INVALID_PTX = 218,
  INVALID_HANDLE = 400,
  NOT_FOUND = 500,
  NOT_READY = 600,
  ILLEGAL_ADDRESS = 700,
  PEER_ACCESS_ALREADY_ENABLED = 704,
  ALREADY_REGISTERED = 712,
  NOT_REGISTERED = 713,
};

constexpr int DEVICES = 8;
constexpr int HOST = -1;

// devices.cpp. Devices are numbered as on the machine, whatever CUDA_VISIBLE_DEVICES hides.
int currentDevice();  // HOST if the thread has no context
bool canReach(int device, int peer);
bool mayAccess(int device, int peer);
void noteAccess(int device, int peer);
extern std::atomic<int> liveObjects;

// memory.cpp. Both return where the bytes really are, or null if they may not be used.
char* resolveForKernel(int device, uint64_t address, size_t bytes);
char* resolveForCopy(uint64_t address, size_t bytes);

// streams.cpp
void synchronizeDevice(int device);

// kernels.cpp. Returns false if the kernel faulted.
size_t parameterBytes();
bool runKernel(int device, unsigned blocks, unsigned threads, const void* parameter);

}  // namespace stand_in

#define REQUIRE_CONTEXT() \
  if (currentDevice() == HOST) return INVALID_CONTEXT
