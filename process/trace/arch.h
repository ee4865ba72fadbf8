#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

// All that the tracer knows about one architecture.

namespace retake::process::trace {

/// The AUDIT_ARCH value and the call number are those of the 64-bit interface.
bool is_native_call(std::uint32_t audit_arch, std::uint64_t number);

/// The machine code that makes a system call.
std::string_view call_instruction();

/// The registers of a stopped thread. Changes take effect with `store`.
class Registers {
 public:
  /// Nothing where the thread has died, or runs a 32-bit program; errno is then ENOEXEC.
  static std::optional<Registers> load(pid_t thread);
  void store() const;

  std::uint64_t stack_pointer() const;
  /// At the entry of a call: it does not run, and returns `result`.
  void skip_call(std::int64_t result);
  void set_argument(unsigned index, std::uint64_t value);
  /// At a signal's delivery: the call that has just failed with EINTR, where that can be known.
  std::optional<long> interrupted_call() const;
  /// That call starts again. `after_signal` says that an earlier signal came at this same frame.
  void restart_interrupted_call(bool after_signal);

  /// At a stop outside any call: the thread makes call `number` through the call_instruction() at
  /// that address, and a call that the stop cut short does not start again.
  void aim_at_call(std::uint64_t instruction, long number);

  void set_stack_pointer(std::uint64_t address);
  void set_call_number(long number);
  void set_result(std::int64_t result);
  /// At the exit of a call: the thread makes call `number` from the same place.
  void repeat_call(long number);
  /// At a SIGSEGV: carries out the instruction if it reads the cycle counter, and says so.
  bool emulate_cycle_counter(const std::function<std::uint64_t()>& next_count);

 private:
  pid_t thread_ = 0;
  std::array<std::uint64_t, 34> words_{};
  /// For `repeat_call` on arm64, where the result takes its register.
  std::uint64_t first_argument_ = 0;
};

/// Makes the calling process and its descendants fault on reading the cycle counter.
bool trap_cycle_counter();
/// On arm64 that needs Linux 6.12.
bool can_trap_cycle_counter();

/// What a process reads the virtual clock from.
struct ClockPage {
  std::int64_t reads_left = 0;  ///< With none left, a read becomes a system call.
  std::int64_t realtime = 0;    ///< Nanoseconds.
  std::int64_t monotonic = 0;
};

/// Position-independent code for a vDSO. Its first eight bytes take the address of a ClockPage.
struct ClockCode {
  std::string_view bytes;
  std::uint16_t elf_machine = 0;
  size_t clock_gettime = 0;  ///< Offsets into `bytes`.
  size_t gettimeofday = 0;
  size_t time = 0;
};
/// For code that lies between two labels, and the labels of its three functions.
ClockCode clock_code_between(const char* start, const char* end, const char* clock_gettime,
                             const char* gettimeofday, const char* time);
ClockCode clock_code();

}  // namespace retake::process::trace
