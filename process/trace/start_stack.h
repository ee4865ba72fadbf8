#pragma once

#include <linux/filter.h>

#include <cstdint>
#include <ctime>
#include <optional>
#include <string>
#include <vector>

#include "process/trace/arch.h"
#include "process/trace/tracee.h"

namespace retake::process::trace {

/// Memory of retake's own inside a process, above the frames of its first stack.
struct alignas(64) Scratch {
  ClockPage clock;
  timespec zero_time{};
  sock_fprog filter_header{};
  sock_filter filter[16]{};
};

/// The stack as the kernel hands it to a new program: arguments, environment and auxiliary vector.
class StartStack {
 public:
  /// The thread is stopped at its exec.
  static std::optional<StartStack> read(const TracedThread& thread, const Registers& registers);

  const std::vector<std::string>& arguments() const { return arguments_; }
  /// An entry of the auxiliary vector, or 0.
  std::uint64_t auxiliary(std::uint64_t type) const;
  void set_auxiliary(std::uint64_t type, std::uint64_t value);
  void drop_auxiliary(std::uint64_t type);
  /// The highest place for `fix_place`: 68 KB below the end of the address space.
  Address fixed_place() const;
  /// Gives the first frame an address that follows from `key` alone, up to 32 KB below that. It
  /// stays where it is if the arguments and the environment reach down to there, or nothing is
  /// mapped there.
  void fix_place(std::uint64_t key);
  /// Makes room for a zeroed Scratch, and returns where it will be.
  Address reserve_scratch();
  /// Writes the changes, if any, to the thread.
  bool store(const TracedThread& thread, Registers& registers) const;

 private:
  bool parse(std::string_view memory);
  std::optional<size_t> find_auxiliary(std::uint64_t type) const;

  Address start_ = 0;
  Address end_ = 0;                   ///< Of the vector, as the kernel wrote it.
  std::vector<std::uint64_t> words_;  ///< From the count of arguments to the vector's end.
  size_t first_auxiliary_ = 0;
  std::vector<std::string> arguments_;
  Address scratch_ = 0;
  bool changed_ = false;
  Address new_start_ = 0;
};

}  // namespace retake::process::trace
