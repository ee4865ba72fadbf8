#pragma once

#include <string_view>
#include <vector>

// A rule that spells out today's date fails tomorrow, though the runs that it was made from agree
// on it.

namespace retake::report {

/// Numbers and names of months or days, with one separator between them: "2026-12-29T17_05".
struct TimeWords {
  size_t begin = 0;
  size_t end = 0;
  size_t count = 0;
  bool holds_date = false;
};

/// In order. A slash ends them where `is_path`.
std::vector<TimeWords> find_time_words(std::string_view text, bool is_path);

}  // namespace retake::report
