#pragma once

#include <string>
#include <vector>

#include "compare/differ.h"

namespace retake::compare {

/// Where the file effects of a capture may be missing or incomplete.
class UnobservedPaths {
 public:
  explicit UnobservedPaths(const Capture& capture);
  /// Whether the run may have had `effect` without recording it.
  bool could_hide(const FileEffect& effect) const;
  bool may_lack_content(const std::string& path) const { return over_budget_ || covers(path); }

 private:
  bool covers(std::string_view path) const;
  bool everywhere_ = false;
  bool over_budget_ = false;
  std::vector<std::string> unread_;
};

/// Compares two lists of effects, path by path. Places start with `prefix`.
void compare_effects(Differ& differ, const std::string& prefix,
                     const std::vector<FileEffect>& expected, const std::vector<FileEffect>& actual,
                     const std::array<UnobservedPaths, 2>& blind);

}  // namespace retake::compare
