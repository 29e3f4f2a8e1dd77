// Streams, each a thread, and everything that is queued on them.
//
// Work runs when something waits for it, or else after a delay. So code that reads a result without
// waiting for it, or starts before its input is ready, sees old data almost every time.
#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "stand_in.h"

namespace stand_in {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto DELAY = std::chrono::milliseconds(100);

std::atomic<bool> faulted[DEVICES];
std::atomic<int> launches;

class Stream {
 public:
  const int device;

  explicit Stream(int device) : device(device) {}

  void queue(std::function<void()> work) {
    std::lock_guard lock(guard);
    pending.push_back({std::move(work), Clock::now() + DELAY});
    queued++;
    if (pending.size() == 1) wanted.notify_one();
  }

  uint64_t end() {
    std::lock_guard lock(guard);
    return queued;
  }

  bool reached(uint64_t position, bool wait) {
    std::unique_lock lock(guard);
    if (position > demanded) {
      demanded = position;
      wanted.notify_one();
    }
    if (wait) advanced.wait(lock, [&] { return done >= position; });
    return done >= position;
  }

  void change(bool Stream::*flag, bool value) {
    std::lock_guard lock(guard);
    this->*flag = value;
    wanted.notify_one();
  }

  void serve() {
    std::unique_lock lock(guard);
    while (!destroyed || !pending.empty()) {
      if (pending.empty() || held) {
        wanted.wait(lock);
      } else if (demanded <= done && Clock::now() < pending.front().due) {
        wanted.wait_until(lock, pending.front().due);
      } else {
        std::function<void()> work = std::move(pending.front().work);
        pending.pop_front();
        lock.unlock();
        work();
        lock.lock();
        done++;
        advanced.notify_all();
      }
    }
  }

  bool held = false;
  bool destroyed = false;

 private:
  struct Item {
    std::function<void()> work;
    Clock::time_point due;
  };

  std::mutex guard;
  std::condition_variable wanted, advanced;
  std::deque<Item> pending;
  uint64_t queued = 0, demanded = 0, done = 0;
};

struct Event {
  int device;
  std::shared_ptr<Stream> stream;
  uint64_t position;
};

// Never destroyed, since streams may still run while the process exits.
std::mutex& registry = *new std::mutex;
auto& streams = *new std::map<Stream*, std::shared_ptr<Stream>>;
Stream* defaultStreams[DEVICES];

Stream* start(int device) {
  auto stream = std::make_shared<Stream>(device);
  streams[stream.get()] = stream;
  std::thread([stream] {
    stream->serve();
    std::lock_guard lock(registry);
    streams.erase(stream.get());
  }).detach();
  return stream.get();
}

// Null unless the handle is a stream of the current device.
std::shared_ptr<Stream> find(Stream* handle) {
  int device = currentDevice();
  if (device == HOST) return nullptr;
  std::lock_guard lock(registry);
  if (!handle) {
    if (!defaultStreams[device]) defaultStreams[device] = start(device);
    handle = defaultStreams[device];
  }
  auto entry = streams.find(handle);
  return entry != streams.end() && handle->device == device ? entry->second : nullptr;
}

Result queue(Stream* handle, std::function<void()> work) {
  std::shared_ptr<Stream> stream = find(handle);
  if (!stream) return INVALID_HANDLE;
  stream->queue(std::move(work));
  return SUCCESS;
}

Result health(int device) { return faulted[device] ? ILLEGAL_ADDRESS : SUCCESS; }

}  // namespace

void synchronizeDevice(int device) {
  std::vector<std::shared_ptr<Stream>> own;
  {
    std::lock_guard lock(registry);
    for (auto& [handle, stream] : streams) {
      if (stream->device == device) own.push_back(stream);
    }
  }
  for (auto& stream : own) stream->reached(stream->end(), false);
  for (auto& stream : own) stream->reached(stream->end(), true);
}

// Stops a stream from starting anything more, or lets it go on.
EXPORT void standInHold(Stream* stream, int held) { stream->change(&Stream::held, held); }

EXPORT int standInLaunches() { return launches; }

// A real context never recovers from a fault, but the tests share one process.
EXPORT void standInForgetFaults() { std::fill_n(faulted, DEVICES, false); }

EXPORT Result cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  *least = 0;
  *greatest = -5;
  return SUCCESS;
}

// Streams that wait for the default stream are not modelled.
EXPORT Result cuStreamCreateWithPriority(Stream** stream, unsigned nonBlocking, int) {
  REQUIRE_CONTEXT();
  if (!nonBlocking) return INVALID_VALUE;
  std::lock_guard lock(registry);
  *stream = start(currentDevice());
  liveObjects++;
  return SUCCESS;
}

EXPORT Result cuStreamDestroy_v2(Stream* handle) {
  std::shared_ptr<Stream> stream = find(handle);
  if (!stream) return INVALID_HANDLE;
  stream->change(&Stream::destroyed, true);
  liveObjects--;
  return SUCCESS;
}

EXPORT Result cuStreamSynchronize(Stream* handle) {
  std::shared_ptr<Stream> stream = find(handle);
  if (!stream) return INVALID_HANDLE;
  stream->reached(stream->end(), true);
  return health(stream->device);
}

EXPORT Result cuStreamWaitEvent(Stream* stream, Event* event, unsigned) {
  return queue(stream, [mark = *event] {
    if (mark.stream) mark.stream->reached(mark.position, true);
  });
}

EXPORT Result cuEventCreate(Event** event, unsigned) {
  REQUIRE_CONTEXT();
  *event = new Event{currentDevice(), nullptr, 0};
  liveObjects++;
  return SUCCESS;
}

EXPORT Result cuEventDestroy_v2(Event* event) {
  delete event;
  liveObjects--;
  return SUCCESS;
}

EXPORT Result cuEventRecord(Event* event, Stream* handle) {
  std::shared_ptr<Stream> stream = find(handle);
  if (!stream || stream->device != event->device) return INVALID_HANDLE;
  *event = {event->device, stream, stream->end()};
  return SUCCESS;
}

EXPORT Result cuEventQuery(Event* event) {
  if (event->stream && !event->stream->reached(event->position, false)) return NOT_READY;
  return health(event->device);
}

EXPORT Result cuMemcpyAsync(uint64_t to, uint64_t from, size_t bytes, Stream* stream) {
  char* target = resolveForCopy(to, bytes);
  char* source = resolveForCopy(from, bytes);
  if (!target || !source) return INVALID_VALUE;
  return queue(stream, [=] { memmove(target, source, bytes); });
}

EXPORT Result cuMemsetD8Async(uint64_t address, unsigned char value, size_t bytes, Stream* stream) {
  char* target = resolveForCopy(address, bytes);
  return target ? queue(stream, [=] { memset(target, value, bytes); }) : INVALID_VALUE;
}

// The PTX is only searched for the entry's name; what runs is the source that it was made from.
EXPORT Result cuModuleLoadData(std::string** module, const char* ptx) {
  REQUIRE_CONTEXT();
  if (!strstr(ptx, ".target sm_")) return INVALID_PTX;
  synchronizeDevice(currentDevice());
  *module = new std::string(ptx);
  return SUCCESS;
}

EXPORT Result cuModuleGetFunction(void** function, std::string* module, const char* name) {
  *function = module;
  return module->find(std::string(".entry ") + name + "(") == module->npos ? NOT_FOUND : SUCCESS;
}

EXPORT Result cuLaunchKernel(void*, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned,
                             unsigned, unsigned, Stream* stream, char** parameters, void**) {
  if (blocks == 0 || threads == 0 || threads > 1024) return INVALID_VALUE;
  int device = currentDevice();
  std::vector<char> parameter(parameters[0], parameters[0] + parameterBytes());
  launches++;
  return queue(stream, [=] {
    if (!runKernel(device, blocks, threads, parameter.data())) faulted[device] = true;
  });
}

}  // namespace stand_in
