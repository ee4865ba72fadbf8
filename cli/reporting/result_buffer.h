#pragma once

#include <string>
#include <vector>

#include "base/os/fd.h"

namespace retake::cli {

/// Numbered texts, kept in a nameless file once there are many, so that memory does not grow with
/// a suite. Where no file can be written they stay in memory.
class ResultBuffer {
 public:
  explicit ResultBuffer(size_t count) : slots_(count) {}

  /// `text` is not empty.
  void put(size_t index, std::string_view text);
  bool has(size_t index) const { return index < slots_.size() && slots_[index].size > 0; }
  Result<std::string> get(size_t index) const;

 private:
  struct Slot {
    size_t offset = 0;
    size_t size = 0;
  };
  void spill();

  std::vector<Slot> slots_;
  Fd file_;
  size_t spilled_ = 0;
  std::string tail_;  ///< What follows the `spilled_` bytes of the file.
  bool can_spill_ = true;
};

}  // namespace retake::cli
