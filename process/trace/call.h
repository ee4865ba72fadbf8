#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "process/trace/tracee.h"

namespace retake::process::trace {

/// Results that only the kernel and a tracer see: after a signal, the call starts again.
inline constexpr std::int64_t kRestartAlways = -513;
inline constexpr std::int64_t kRestartUnlessHandled = -514;
/// Whether a signal or a stop cut the call short.
bool was_interrupted(std::int64_t result);

/// Negative where this architecture lacks the call.
long call_number(std::string_view name);
std::string call_name(long number);

/// A thread at the exit of a call.
struct CallReturn {
  TracedThread& thread;
  std::int64_t result = 0;  ///< A negative errno for a failure. It may be changed.
  bool died = false;        ///< The thread died in the call, which may or may not have run.
  /// The thread was handed over. The call has yet to run, and `result` is 0 in place of its own.
  bool unseen = false;
  bool answered = false;  ///< It did not run, and `result` is Call::answer.
  bool repeat = false;    ///< Set it to have the thread make its own call once more.
};

/// A thread at the entry of a call, and what is to become of the call.
struct Call {
  using Arguments = std::array<std::uint64_t, 6>;
  using Continuation = std::function<void(CallReturn&)>;

  TracedThread& thread;
  long number = 0;
  Arguments arguments{};
  Address stack_pointer = 0;

  /// Set it, and the call does not run.
  std::optional<std::int64_t> answer;
  /// Set it, and the call does not run now: the thread makes it once more.
  bool again = false;
  /// These run in place of the thread's own, which are put back at the exit.
  long new_number = number;
  Arguments new_arguments = arguments;
  std::vector<Continuation> continuations;

  std::uint64_t operator[](size_t index) const { return arguments.at(index); }
  int integer(size_t index) const { return static_cast<int>(arguments.at(index)); }
  bool is_changed() const { return new_number != number || new_arguments != arguments; }
  /// Asks to see the result, which costs a second stop.
  void then(Continuation continuation) { continuations.push_back(std::move(continuation)); }
};

}  // namespace retake::process::trace
