#pragma once

#include <string_view>

namespace retake::cli {

/// A line on standard error that is redrawn in place, where that is a terminal.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { clear(); }

  bool enabled() const { return enabled_; }
  void show(std::string_view text);
  /// Call it before any other output.
  void clear();

 private:
  bool enabled_;
  bool shown_ = false;
};

}  // namespace retake::cli
