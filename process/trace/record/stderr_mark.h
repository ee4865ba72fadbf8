#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <functional>
#include <string_view>

namespace retake::process::trace {

/// A terminal is opened once more for stderr, with this flag. It means nothing to a terminal, and
/// stays with the open file through every dup, fork and fcntl.
inline constexpr int kStderrMark = O_DSYNC;

enum class Drawn { kYes, kNo, kUnable };
/// Draws the bytes after all that `terminal` was given so far. Otherwise the write runs.
using DrawStderr =
    std::function<Drawn(const struct stat& terminal, pid_t writer, std::string_view)>;

}  // namespace retake::process::trace
