#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "schemas/common.h"

namespace retake::capture {

/// All that was written to one screen, to tell later whether a text was ever on it.
class ScreenHistory {
 public:
  void resize(TerminalSize size) { parts_.push_back({size}); }
  /// After the first `resize`.
  void add(std::string_view bytes) { parts_.back().bytes += bytes; }
  bool has_shown(std::string_view text) const;

 private:
  struct Part {
    TerminalSize size;
    std::string bytes;
  };
  std::vector<Part> parts_;
};

}  // namespace retake::capture
