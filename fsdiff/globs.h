#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace retake::fsdiff {

/// Globs as in a .gitignore file. Paths are relative, and the last glob that matches decides.
class Globs {
 public:
  Globs() = default;
  explicit Globs(const std::vector<std::string>& globs);
  void add(std::string_view glob);

  /// What the globs say of this very path: true to select it, false for a `!glob`.
  std::optional<bool> decide(std::string_view path, bool is_folder) const;
  /// The same, where a path that no glob matches goes with the folder that holds it.
  bool selects(std::string_view path, bool is_folder) const;
  /// Whether a `!glob` spells out a place under this folder.
  bool may_except_under(std::string_view folder) const;

 private:
  struct Glob {
    std::vector<std::string> parts;
    bool negated = false;
    bool anchored = false;
    bool folders_only = false;
  };
  std::vector<Glob> globs_;
};

/// A glob that matches exactly `path`, once that is anchored.
std::string escape_glob(std::string_view path);

}  // namespace retake::fsdiff
