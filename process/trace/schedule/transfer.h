#pragma once

#include <sys/uio.h>

#include <deque>
#include <optional>

#include "process/trace/schedule/call_table.h"

namespace retake::process::trace {

/// A write, or a read with MSG_WAITALL, that the kernel would have gone on with until all its bytes
/// were moved. Backing out cuts it short, so the rest is moved by further calls.
class Transfer {
 public:
  /// Nothing for any other call, or where `moved` is all that it asked for.
  static std::optional<Transfer> after(const TracedThread& thread, const KernelCall& call,
                                       std::int64_t moved);
  static bool is_write(const KernelCall& call);

  void advance(std::int64_t moved);
  bool is_done() const { return rest_.empty(); }
  std::int64_t moved() const { return moved_; }
  /// The call for the next piece.
  KernelCall next() const;

 private:
  KernelCall piece_;
  std::deque<iovec> rest_;
  std::int64_t moved_ = 0;
};

}  // namespace retake::process::trace
