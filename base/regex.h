#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace re2 {
class RE2;
}

namespace retake {

/// A compiled RE2 expression in which `^` and `$` match at line ends. Copies share it.
class Regex {
 public:
  struct Match {
    size_t begin = 0;
    size_t end = 0;
  };

  /// The error is bad input and gives RE2's reason.
  static Result<Regex> compile(std::string_view pattern);
  /// An expression that matches exactly `text`.
  static std::string quote(std::string_view text);

  std::optional<Match> search(std::string_view text, size_t from = 0) const;
  bool found_in(std::string_view text) const { return search(text).has_value(); }
  /// Of the first match: its first group, or all of it where the expression has none.
  std::optional<std::string> first_group(std::string_view text) const;
  /// Fails where `replacement` has a bad escape, or a group such as \1 that the pattern lacks.
  Result<> check_replacement(std::string_view replacement) const;
  const re2::RE2& engine() const { return *engine_; }

 private:
  explicit Regex(std::shared_ptr<const re2::RE2> engine) : engine_(std::move(engine)) {}
  std::shared_ptr<const re2::RE2> engine_;
};

}  // namespace retake
