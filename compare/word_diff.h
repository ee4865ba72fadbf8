#pragma once

#include <string_view>
#include <vector>

#include "schemas/line.h"

// What changed within a line. All views point into the two lines.

namespace retake::compare {

/// Words that gave way to others. Either side may be empty.
struct WordChange {
  std::string_view expected;
  std::string_view actual;
};

/// Text that both lines have, in two styles.
struct StyleChange {
  std::string_view expected_text;
  std::string_view actual_text;
  std::string_view expected;
  std::string_view actual;
};

struct LineChanges {
  std::vector<WordChange> words;
  std::vector<StyleChange> styles;
};

LineChanges diff_words(const Line& expected, const Line& actual);

}  // namespace retake::compare
