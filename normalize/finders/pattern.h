#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string_view>

#include "base/regex.h"
#include "normalize/edits.h"
#include "normalize/placeholders.h"
#include "schemas/common.h"

namespace retake::normalize {

/// One entry of `normalization.patterns`.
class Pattern {
 public:
  static Result<Pattern> compile(const Normalization::Pattern& source);
  Edits find(std::string_view text, const Placeholders& placeholders) const;
  /// Empty unless the expression seems to have been meant as plain text.
  std::string warning() const;

 private:
  explicit Pattern(Normalization::Pattern source) : source_(std::move(source)) {}
  std::optional<Edit> next_match(std::string_view text, size_t from) const;

  Normalization::Pattern source_;
  std::optional<Regex> regex_;  ///< Absent where plain searching does the same.
  std::shared_ptr<std::atomic<bool>> seen_as_text_ = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace retake::normalize
