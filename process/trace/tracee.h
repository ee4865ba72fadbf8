#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace retake::process::trace {

using Address = std::uint64_t;
/// The words of a command, shared by the processes that a fork copied them to.
using SharedCommand = std::shared_ptr<const std::vector<std::string>>;

struct TracedProcess {
  pid_t pid = 0;          ///< As retake sees it, like every id here.
  bool recorded = false;  ///< It descends from the target, and not from `setup` or a service.
  SharedCommand command;  ///< Null until the first exec of a spawned process.
  Address scratch = 0;    ///< Of its Scratch, or 0 where it has none.
  /// Its threads stop at every call, and not only where a filter says so.
  bool stepped = false;
  bool unfiltered = false;  ///< It has yet to get the tracer's filter, and is stepped meanwhile.
  bool has_own_filter = false;
};

/// How a thread came to be.
enum class CloneKind { kSpawn, kFork, kVfork, kThread };

struct TracedThread {
  pid_t id = 0;
  std::shared_ptr<TracedProcess> process;
  /// The birth order of each ancestor and then its own: a name that repeats from run to run.
  std::vector<std::uint32_t> lineage;

  /// It has left for a tracer of the run's own, such as a debugger, or descends from one that has.
  /// Its calls still reach their handlers, which can answer them but not change them. Observers
  /// have seen it end, and it has no lineage.
  bool handed_over = false;

  /// These fail with EFAULT for a bad address, and with EPERM where the memory is closed to retake.
  bool read_bytes(Address address, void* into, size_t size) const;
  bool write_bytes(Address address, const void* from, size_t size) const;
  /// Reads as far as memory is mapped, and returns how far that was.
  size_t read_some(Address address, void* into, size_t size) const;
  /// A string of less than PATH_MAX bytes.
  std::optional<std::string> read_path(Address address) const;

  template <typename T>
  std::optional<T> read(Address address) const {
    T value{};
    return read_bytes(address, &value, sizeof value) ? std::optional(value) : std::nullopt;
  }
  template <typename T>
  bool write(Address address, const T& value) const {
    return write_bytes(address, &value, sizeof value);
  }

  /// "/proc/ID/NAME".
  std::string proc_path(std::string_view name) const;
  std::string descriptor_path(int fd) const;
  /// What the thread's process does with `signal` when it is delivered.
  enum class Disposition { kIgnore, kCatch, kDefault };
  Disposition disposition(int signal) const;
};

}  // namespace retake::process::trace
