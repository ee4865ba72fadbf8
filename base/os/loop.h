#pragma once

#include <functional>
#include <memory>

#include "base/error.h"

struct uv_loop_s;

namespace retake {

/// The libuv loop of a run. It must outlive every Watch on it.
class Loop {
 public:
  static Result<std::unique_ptr<Loop>> create();
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop();

  /// Waits until something happens and runs its callbacks.
  void run_once();
  /// Runs the callbacks of what has already happened.
  void run_pending();

 private:
  friend class FdWatch;
  explicit Loop(std::unique_ptr<uv_loop_s> loop);
  std::unique_ptr<uv_loop_s> loop_;
};

/// Calls back for as long as a descriptor is ready. It makes the descriptor non-blocking, must be
/// destroyed before the descriptor is closed, and may be destroyed from its own callback.
class FdWatch {
 public:
  enum Events : unsigned { kNone = 0, kReadable = 1, kWritable = 2 };
  /// An error or a hang-up counts as every event that was asked for.
  using Callback = std::function<void(unsigned events)>;

  FdWatch() = default;
  FdWatch(Loop& loop, int fd, unsigned events, Callback callback);
  FdWatch(FdWatch&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}
  FdWatch& operator=(FdWatch&& other) noexcept;
  ~FdWatch() { reset(); }

  /// False for an empty Watch, and for a descriptor that cannot be polled, such as a plain file.
  explicit operator bool() const { return state_ != nullptr; }
  void set_events(unsigned events);
  void reset();

 private:
  struct State;
  State* state_ = nullptr;
};

}  // namespace retake
