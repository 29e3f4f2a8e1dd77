// Device memory, pinned memory and CUDA IPC.
//
// A device address points into a reservation that nobody may touch. The bytes are in a memfd that
// is mapped elsewhere, and that another process opens through /proc.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>

#include "stand_in.h"

namespace stand_in {
namespace {

constexpr size_t CAPACITY = size_t(4) << 30;
constexpr size_t RUBBISH_BYTES = 256 << 10;

enum Kind { ALLOCATED, IMPORTED, PINNED, REGISTERED };

struct Region {
  uint64_t address;
  size_t bytes;
  char* backing;
  Kind kind;
  int device;
  int file;

  bool holds(uint64_t first, size_t length) const {
    return first - address < bytes && length <= bytes - (first - address);
  }
};

struct IpcHandle {
  int process, file, device;
  size_t bytes;
  char unused[40];
};
static_assert(sizeof(IpcHandle) == 64);

// Never destroyed, since streams may still run while the process exits.
std::mutex& guard = *new std::mutex;
std::map<uint64_t, Region>& regions = *new std::map<uint64_t, Region>;
std::atomic<uint64_t> removals;
size_t used[DEVICES];

char* map(size_t bytes, int file) {
  int flags = file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
  return static_cast<char*>(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, file, 0));
}

uint64_t reserve(size_t bytes) {
  return uint64_t(mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

uint64_t add(const Region& region) {
  regions[region.address] = region;
  liveObjects++;
  return region.address;
}

const Region* find(uint64_t address) {
  auto after = regions.upper_bound(address);
  if (after == regions.begin()) return nullptr;
  const Region& region = std::prev(after)->second;
  return region.holds(address, 1) ? &region : nullptr;
}

const Region* findOnHost(const char* first, size_t bytes) {
  for (auto& [address, region] : regions) {
    bool overlaps = first < region.backing + region.bytes && region.backing < first + bytes;
    if (region.device == HOST && overlaps) return &region;
  }
  return nullptr;
}

Result remove(uint64_t address, Kind kind) {
  REQUIRE_CONTEXT();
  synchronizeDevice(currentDevice());
  std::lock_guard lock(guard);
  auto entry = regions.find(address);
  if (entry == regions.end() || entry->second.kind != kind) return INVALID_VALUE;
  Region region = entry->second;
  regions.erase(entry);
  removals++;
  liveObjects--;
  if (kind != PINNED) munmap(reinterpret_cast<void*>(region.address), region.bytes);
  if (kind != REGISTERED) munmap(region.backing, region.bytes);
  if (region.file >= 0) close(region.file);
  if (kind == ALLOCATED) used[region.device] -= region.bytes;
  return SUCCESS;
}

// What the running kernel used last. A stream's thread serves one device.
struct Recent {
  static constexpr int SIZE = 8;
  Region regions[SIZE];
  unsigned next;
  uint64_t removals;
};

thread_local Recent recentOfThread;

}  // namespace

char* resolveForKernel(int device, uint64_t address, size_t bytes) {
  Recent& recent = recentOfThread;
  if (uint64_t now = removals; recent.removals != now) recent = {{}, 0, now};
  for (const Region& region : recent.regions) {
    if (region.holds(address, bytes)) return region.backing + (address - region.address);
  }
  std::lock_guard lock(guard);
  const Region* region = find(address);
  if (!region || !region->holds(address, bytes)) return nullptr;
  if (region->kind == ALLOCATED && !mayAccess(device, region->device)) return nullptr;
  if (region->device != HOST && region->device != device) noteAccess(device, region->device);
  recent.regions[recent.next++ % Recent::SIZE] = *region;
  return region->backing + (address - region->address);
}

char* resolveForCopy(uint64_t address, size_t bytes) {
  std::lock_guard lock(guard);
  const Region* region = find(address);
  if (!region) return reinterpret_cast<char*>(address);
  return region->holds(address, bytes) ? region->backing + (address - region->address) : nullptr;
}

EXPORT Result cuMemGetInfo_v2(size_t* free, size_t* total) {
  REQUIRE_CONTEXT();
  std::lock_guard lock(guard);
  *free = CAPACITY - used[currentDevice()];
  *total = CAPACITY;
  return SUCCESS;
}

EXPORT Result cuMemAlloc_v2(uint64_t* address, size_t bytes) {
  REQUIRE_CONTEXT();
  if (bytes == 0) return INVALID_VALUE;
  std::lock_guard lock(guard);
  if (bytes > CAPACITY - used[currentDevice()]) return OUT_OF_MEMORY;
  int file = memfd_create("device", MFD_CLOEXEC);
  if (file < 0 || ftruncate(file, bytes) != 0) return OUT_OF_MEMORY;
  used[currentDevice()] += bytes;
  char* backing = map(bytes, file);
  memset(backing, 0xCD, std::min(bytes, RUBBISH_BYTES));
  *address = add({reserve(bytes), bytes, backing, ALLOCATED, currentDevice(), file});
  return SUCCESS;
}

EXPORT Result cuMemFree_v2(uint64_t address) { return remove(address, ALLOCATED); }

EXPORT Result cuMemHostAlloc(char** host, size_t bytes, unsigned) {
  REQUIRE_CONTEXT();
  std::lock_guard lock(guard);
  *host = map(bytes, -1);
  memset(*host, 0xCD, std::min(bytes, RUBBISH_BYTES));
  add({uint64_t(*host), bytes, *host, PINNED, HOST, -1});
  return SUCCESS;
}

EXPORT Result cuMemFreeHost(char* host) { return remove(uint64_t(host), PINNED); }

// Registered memory has another address on the device, as it may on real machines.
EXPORT Result cuMemHostRegister_v2(char* host, size_t bytes, unsigned) {
  REQUIRE_CONTEXT();
  std::lock_guard lock(guard);
  if (findOnHost(host, bytes)) return ALREADY_REGISTERED;
  add({reserve(bytes), bytes, host, REGISTERED, HOST, -1});
  return SUCCESS;
}

EXPORT Result cuMemHostGetDevicePointer_v2(uint64_t* address, char* host, unsigned) {
  REQUIRE_CONTEXT();
  std::lock_guard lock(guard);
  const Region* region = findOnHost(host, 1);
  if (!region) return NOT_REGISTERED;
  *address = region->address + (host - region->backing);
  return SUCCESS;
}

EXPORT Result cuMemHostUnregister(char* host) {
  uint64_t address;
  Result found = cuMemHostGetDevicePointer_v2(&address, host, 0);
  return found == SUCCESS ? remove(address, REGISTERED) : found;
}

EXPORT Result cuIpcGetMemHandle(IpcHandle* handle, uint64_t address) {
  REQUIRE_CONTEXT();
  std::lock_guard lock(guard);
  const Region* region = find(address);
  if (!region || region->kind != ALLOCATED || region->address != address) return INVALID_VALUE;
  *handle = {getpid(), region->file, region->device, region->bytes, {}};
  return SUCCESS;
}

EXPORT Result cuIpcOpenMemHandle_v2(uint64_t* address, IpcHandle handle, unsigned) {
  REQUIRE_CONTEXT();
  if (handle.process == getpid()) return INVALID_CONTEXT;
  if (!canReach(currentDevice(), handle.device)) return PEER_ACCESS_UNSUPPORTED;
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/fd/%d", handle.process, handle.file);
  int file = open(path, O_RDWR | O_CLOEXEC);
  if (file < 0) return INVALID_HANDLE;
  std::lock_guard lock(guard);
  size_t bytes = handle.bytes;
  *address = add({reserve(bytes), bytes, map(bytes, file), IMPORTED, handle.device, file});
  return SUCCESS;
}

EXPORT Result cuIpcCloseMemHandle(uint64_t address) { return remove(address, IMPORTED); }

}  // namespace stand_in
