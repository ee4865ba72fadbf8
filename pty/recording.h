#pragma once

#include <string>

namespace retake::pty {

/// What an emulator's output will be used for.
struct Recording {
  bool as_version_1 = false;  ///< It is held against a version 1 baseline, which has older widths.
  bool all_drawn = false;     ///< `Emulator::drawn` will be searched.
};

/// A line as it was written, and its number in the transcript.
struct WrittenText {
  size_t line = 0;
  std::string text;
};

}  // namespace retake::pty
