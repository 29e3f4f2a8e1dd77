// Devices, contexts and peer access, and the switches by which tests change the machine.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "stand_in.h"

namespace stand_in {
namespace {

struct Context {
  int device;
};

Context contexts[DEVICES] = {{0}, {1}, {2}, {3}, {4}, {5}, {6}, {7}};
thread_local std::vector<Context*> contextStack;
std::atomic<bool> peersLinked{true};
std::atomic<bool> enabled[DEVICES][DEVICES];
std::atomic<uint64_t> accessedPairs;

int setting(const char* name, int otherwise) {
  const char* value = getenv(name);
  return value ? atoi(value) : otherwise;
}

// As in the real driver, the list ends at the first entry that names no device.
std::vector<int> readVisible() {
  const char* list = getenv("CUDA_VISIBLE_DEVICES");
  std::vector<int> devices;
  for (const char* at = list ? list : "0,1,2,3,4,5,6,7"; *at;) {
    char* end;
    long device = strtol(at, &end, 10);
    if (end == at || device < 0 || device >= DEVICES) break;
    devices.push_back(device);
    at = *end == ',' ? end + 1 : end;
  }
  return devices;
}

const std::vector<int> visible = readVisible();

}  // namespace

std::atomic<int> liveObjects;

int currentDevice() { return contextStack.empty() ? HOST : contextStack.back()->device; }
bool canReach(int device, int peer) { return device == peer || peersLinked; }
bool mayAccess(int device, int peer) { return device == peer || enabled[device][peer]; }
void noteAccess(int device, int peer) { accessedPairs |= 1ull << (device * DEVICES + peer); }

// Whether the hardware has peer access at all.
EXPORT void standInLinkPeers(int linked) { peersLinked = linked; }

// Bit 8a + b says that a kernel on device a has used memory of device b since the last call.
EXPORT uint64_t standInTakeAccessedPairs() { return accessedPairs.exchange(0); }

// Allocations, mappings, streams and events that have not been given back.
EXPORT int standInLiveObjects() { return liveObjects; }

EXPORT Result cuDriverGetVersion(int* version) {
  *version = setting("STAND_IN_DRIVER_VERSION", 12060);
  return SUCCESS;
}

EXPORT Result cuInit(unsigned) { return visible.empty() ? NO_DEVICE : SUCCESS; }

EXPORT Result cuDeviceGetCount(int* count) {
  *count = visible.size();
  return SUCCESS;
}

EXPORT Result cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return ordinal >= 0 && ordinal < int(visible.size()) ? SUCCESS : INVALID_DEVICE;
}

EXPORT Result cuDeviceGetName(char* name, int length, int) {
  snprintf(name, length, "CPU stand-in");
  return SUCCESS;
}

EXPORT Result cuDeviceGetPCIBusId(char* id, int length, int ordinal) {
  snprintf(id, length, "0000:%02X:00.0", 0x1A + 0x10 * visible[ordinal]);
  return SUCCESS;
}

// The last device is an sm_90, which is too new for ND4J; the others are sm_80.
EXPORT Result cuDeviceGetAttribute(int* value, int attribute, int ordinal) {
  constexpr int MULTIPROCESSORS = 16, MAJOR = 75, MINOR = 76;
  switch (attribute) {
    case MULTIPROCESSORS: *value = 108; return SUCCESS;
    case MAJOR: *value = visible[ordinal] == DEVICES - 1 ? 9 : 8; return SUCCESS;
    case MINOR: *value = 0; return SUCCESS;
    default: return INVALID_VALUE;
  }
}

EXPORT Result cuDevicePrimaryCtxRetain(Context** context, int ordinal) {
  *context = &contexts[visible[ordinal]];
  return SUCCESS;
}

EXPORT Result cuCtxPushCurrent_v2(Context* context) {
  contextStack.push_back(context);
  return SUCCESS;
}

EXPORT Result cuCtxPopCurrent_v2(Context** context) {
  REQUIRE_CONTEXT();
  *context = contextStack.back();
  contextStack.pop_back();
  return SUCCESS;
}

EXPORT Result cuDeviceCanAccessPeer(int* able, int ordinal, int peer) {
  *able = ordinal != peer && canReach(visible[ordinal], visible[peer]);
  return SUCCESS;
}

EXPORT Result cuCtxEnablePeerAccess(Context* peer, unsigned) {
  REQUIRE_CONTEXT();
  if (peer->device == currentDevice()) return INVALID_DEVICE;
  if (!canReach(currentDevice(), peer->device)) return PEER_ACCESS_UNSUPPORTED;
  return enabled[currentDevice()][peer->device].exchange(true) ? PEER_ACCESS_ALREADY_ENABLED
                                                               : SUCCESS;
}

}  // namespace stand_in
