#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "base/os/fd.h"
#include "base/os/loop.h"

namespace retake {

/// "SIGINT" for 2.
std::string signal_name(int number);
/// Takes "SIGINT", "int" and "2".
std::optional<int> signal_number(std::string_view name);

/// Blocks signals and hands them to the loop instead, until it is destroyed.
class SignalWatch {
 public:
  static Result<std::unique_ptr<SignalWatch>> create(Loop& loop, std::initializer_list<int> signals,
                                                     std::function<void(int)> on_signal);
  SignalWatch(const SignalWatch&) = delete;
  SignalWatch& operator=(const SignalWatch&) = delete;
  ~SignalWatch();

 private:
  SignalWatch() = default;
  std::uint64_t newly_blocked_ = 0;
  Fd fd_;
  FdWatch watch_;
};

}  // namespace retake
