#include "report/flakiness_times.h"

#include <algorithm>

#include "base/text.h"
#include "normalize/characters.h"

namespace retake::report {
namespace {

bool is_calendar_name(std::string_view word) {
  return word.size() == 3 &&
         contains("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec Mon Tue Wed Thu Fri Sat Sun",
                  word);
}

/// Digits, with the T and the Z of ISO 8601.
bool is_time_number(std::string_view word) {
  return normalize::is_digit(word[0]) &&
         word.find_first_not_of("0123456789TZ") == std::string::npos;
}

/// A year, a date without separators, or the seconds or milliseconds since 1970.
bool dates_its_words(std::string_view word) {
  const size_t digits = normalize::skip_while(word, 0, normalize::is_digit);
  return (word.starts_with("20") && (digits == 4 || digits == 8 || digits == 14)) ||
         (word.starts_with('1') && (digits == 10 || digits == 13));
}

}  // namespace

std::vector<TimeWords> find_time_words(std::string_view text, bool is_path) {
  std::vector<TimeWords> found;
  for (size_t at = 0; at < text.size();) {
    const size_t end = normalize::skip_while(text, at, normalize::is_alphanumeric);
    const std::string_view word = text.substr(at, end - at);
    if (!word.empty() && (is_time_number(word) || is_calendar_name(word))) {
      const size_t last = found.empty() ? 0 : found.back().end;
      const std::string_view gap = text.substr(last, at - last);
      const bool goes_on =
          !found.empty() && (gap == ", " || gap == "  " ||
                             (gap.size() == 1 && contains(is_path ? "-_:. " : "-_:. /", gap)));
      if (!goes_on) found.push_back({.begin = at});
      TimeWords& words = found.back();
      words.end = end;
      ++words.count;
      words.holds_date |= dates_its_words(word) || (goes_on && is_calendar_name(word)) ||
                          (goes_on && is_calendar_name(text.substr(words.begin, 3)));
    }
    at = std::max(end, at + 1);
  }
  return found;
}

}  // namespace retake::report
