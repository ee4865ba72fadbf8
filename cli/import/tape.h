#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "schemas/common.h"

// The tapes of VHS, github.com/charmbracelet/vhs.

namespace retake::cli {

inline constexpr size_t kMaxTapeBytes = size_t{1} << 20;

struct TapeCommand {
  enum class Kind {
    kKey,   ///< `name` is the key with its modifiers, and `count` how often.
    kType,  ///< text
    kCopy,  ///< text
    kPaste,
    kSleep,
    kWait,  ///< `text` is the expression, or empty for the prompt.
    kHide,
    kShow,
    kScreenshot,  ///< text
    kSet,         ///< `name` and `text`
    kEnv,         ///< `name` and `text`
    kRequire,     ///< text
    kSource,      ///< text
    kOutput,      ///< text
    kScroll,
  };
  Kind kind = Kind::kType;
  std::string name;
  std::string text;
  int count = 1;
  SourceLocation place;
};

/// `path` is for messages. An error is bad input, and starts with its place.
Result<std::vector<TapeCommand>> parse_tape(std::string_view text, const std::string& path);

/// With each `Source` replaced by the commands of that tape.
Result<std::vector<TapeCommand>> read_tape(const std::string& path);

}  // namespace retake::cli
