#include "base/os/loop.h"

#include <uv.h>

namespace retake {

Result<std::unique_ptr<Loop>> Loop::create() {
  auto loop = std::make_unique<uv_loop_t>();
  if (const int code = uv_loop_init(loop.get()); code != 0) {
    return fail_errno("create", "the event loop", -code);
  }
  return std::unique_ptr<Loop>(new Loop(std::move(loop)));
}

Loop::Loop(std::unique_ptr<uv_loop_s> loop) : loop_(std::move(loop)) {}

Loop::~Loop() {
  run_pending();  // Frees the handles that were closed.
  uv_loop_close(loop_.get());
}

void Loop::run_once() { uv_run(loop_.get(), UV_RUN_ONCE); }

void Loop::run_pending() { uv_run(loop_.get(), UV_RUN_NOWAIT); }

struct FdWatch::State {
  uv_poll_t handle{};
  Callback callback;
  unsigned events = kNone;

  void arm() {
    const int wanted = ((events & kReadable) != 0 ? UV_READABLE : 0) |
                       ((events & kWritable) != 0 ? UV_WRITABLE : 0);
    uv_poll_start(&handle, wanted, on_ready);
  }

  static void on_ready(uv_poll_t* handle, int status, int ready) noexcept {
    auto* state = static_cast<State*>(handle->data);
    if (status < 0) {
      state->arm();  // libuv stops a handle on an error; its owner decides that here.
      state->callback(state->events);
      return;
    }
    state->callback(((ready & UV_READABLE) != 0 ? kReadable : kNone) |
                    ((ready & UV_WRITABLE) != 0 ? kWritable : kNone));
  }
};

FdWatch::FdWatch(Loop& loop, int fd, unsigned events, Callback callback) {
  auto state = std::make_unique<State>();
  if (uv_poll_init(loop.loop_.get(), &state->handle, fd) != 0) return;
  state->handle.data = state.get();
  state->callback = std::move(callback);
  state_ = state.release();
  set_events(events);
}

FdWatch& FdWatch::operator=(FdWatch&& other) noexcept {
  reset();
  state_ = std::exchange(other.state_, nullptr);
  return *this;
}

void FdWatch::set_events(unsigned events) {
  if (state_ == nullptr || state_->events == events) return;
  state_->events = events;
  state_->arm();
}

void FdWatch::reset() {
  if (state_ == nullptr) return;
  uv_close(reinterpret_cast<uv_handle_t*>(&std::exchange(state_, nullptr)->handle),
           [](uv_handle_t* handle) { delete static_cast<State*>(handle->data); });
}

}  // namespace retake
