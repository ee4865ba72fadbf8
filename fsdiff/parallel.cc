#include "fsdiff/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <vector>

namespace retake::fsdiff {
namespace {

/// What one more thread must have to do. Opening a file costs about as much as kBytesPerOpen.
constexpr std::uint64_t kBytesPerThread = 1 << 20;
constexpr std::uint64_t kBytesPerOpen = 8 << 10;
constexpr std::uint64_t kMostThreads = 16;

struct SharedWork {
  size_t count;
  const std::function<void(size_t)>& work;
  std::atomic<size_t> next = 0;

  void drain() {
    for (size_t index = next++; index < count; index = next++) work(index);
  }
};

struct WorkerThread {
  SharedWork* shared = nullptr;
  pthread_t handle{};
  pid_t id = 0;
};

void* run_worker_thread(void* argument) {
  auto* thread = static_cast<WorkerThread*>(argument);
  thread->id = ::gettid();
  thread->shared->drain();
  return nullptr;
}

std::uint64_t usable_cores() {
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace

void for_each_file(size_t count, std::uint64_t bytes, const std::function<void(size_t)>& work) {
  SharedWork shared{count, work};
  const std::uint64_t worth = (bytes + count * kBytesPerOpen) / kBytesPerThread;
  if (std::min<std::uint64_t>(worth, count) < 2) return shared.drain();

  std::vector<WorkerThread> threads(
      std::min({worth, std::uint64_t{count}, usable_cores(), kMostThreads}) - 1, {&shared});
  sigset_t all;
  sigset_t old;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, &old);
  size_t started = 0;
  while (started < threads.size() && ::pthread_create(&threads[started].handle, nullptr,
                                                      run_worker_thread, &threads[started]) == 0) {
    ++started;
  }
  ::pthread_sigmask(SIG_SETMASK, &old, nullptr);
  shared.drain();
  for (size_t i = 0; i < started; ++i) {
    ::pthread_join(threads[i].handle, nullptr);
    // A joined thread still counts for a moment, and calls such as setns refuse a threaded process.
    while (::tgkill(::getpid(), threads[i].id, 0) == 0) ::sched_yield();
  }
}

}  // namespace retake::fsdiff
