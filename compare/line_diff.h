#pragma once

#include <string_view>
#include <vector>

#include "compare/compare.h"

namespace retake::compare {

/// A line that is kept elsewhere.
struct LineView {
  std::string_view text;
  /// Null where it has none, or they do not count.
  const std::vector<StyleSpan>* styles = nullptr;
  bool lacks_newline = false;
  bool operator==(const LineView& other) const;
};

/// Empty for equal lines. Time and memory are linear in the input; in return, past about a thousand
/// changes among lines that both sides have, the diff may not be the shortest.
std::vector<Hunk> diff_lines(const std::vector<LineView>& expected,
                             const std::vector<LineView>& actual);

}  // namespace retake::compare
