#pragma once

#include <string_view>
#include <utility>

#include "base/error.h"

namespace retake {

/// The one owner of a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~Fd() { reset(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }
  /// Closes the descriptor, leaving errno as it was.
  void reset(int fd = -1);

 private:
  int fd_ = -1;
};

struct Pipe {
  Fd read;
  Fd write;
};

/// Both ends block and close on exec.
Result<Pipe> make_pipe();
void set_nonblocking(int fd);
/// Writes every byte, waiting where the descriptor is full. `name` is for the error.
Result<> write_all(int fd, std::string_view bytes, std::string_view name);

}  // namespace retake
