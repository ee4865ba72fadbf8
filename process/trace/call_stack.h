#pragma once

#include <string_view>

#include "process/trace/call.h"

namespace retake::process::trace {

/// Room for the new arguments of one call, in the unused part of the calling thread's stack.
class CallStack {
 public:
  explicit CallStack(const Call& call);
  /// Copies the bytes there, and returns their address, or 0 where there is no room.
  Address push(std::string_view bytes);

 private:
  const TracedThread& thread_;
  Address top_;
  Address bottom_;
};

}  // namespace retake::process::trace
