#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace retake::process::trace {

/// The folders that decide what becomes of an access. Paths are clean and absolute, as the traced
/// processes see them.
struct Places {
  std::vector<std::string> observed;  ///< Snapshots cover these, so they are only in evidence.
  std::vector<std::string> hidden;
  std::vector<std::string> watched;
  std::string temporary;  ///< TMPDIR
  /// What the run was given of the host's, and its own root. It is no part of its /tmp.
  std::vector<std::string> given;
  std::vector<std::string> writable;  ///< Of those.
  /// Only attempts are listed: what a user could notice, and no snapshot has.
  bool attempts_only = false;

  /// The name at the top of /tmp that `path` is or lies under, or "".
  std::string_view name_in_tmp(std::string_view path) const;
  bool is_temporary(std::string_view path) const;
  /// What is changed there is left to the snapshots.
  bool is_covered(std::string_view path) const;
};

bool is_within_any(std::string_view path, const std::vector<std::string>& folders);

}  // namespace retake::process::trace
