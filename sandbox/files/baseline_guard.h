#pragma once

#include <optional>
#include <string>

#include "base/error.h"

namespace retake::sandbox {

/// Remembers a baseline that lies in a folder which the run may write. A read-only mount keeps such
/// a file from being changed, but not from being created or moved aside with its folder, and
/// Landlock does not guard it at all.
class BaselineGuard {
 public:
  /// `path` is real, and need not exist.
  explicit BaselineGuard(std::string path);

  const std::string& path() const { return path_; }
  /// Makes the file as it was, and says whether that took anything.
  Result<bool> restore() const;

 private:
  std::string path_;
  std::optional<std::string> content_;
  bool existed_;
};

}  // namespace retake::sandbox
