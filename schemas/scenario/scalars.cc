#include "schemas/scenario/scalars.h"

#include <ctime>

#include "base/text.h"
#include "schemas/document/shape.h"

namespace retake {
namespace {

/// Reads up to and including the closing quote, which is the first character of `text`.
bool take_quoted(std::string_view& text, std::string& word) {
  const char quote = text[0];
  for (size_t at = 1; at < text.size(); ++at) {
    if (text[at] == quote) {
      text.remove_prefix(at + 1);
      return true;
    }
    if (quote == '"' && text[at] == '\\' && contains("\"\\$`", text.substr(at + 1, 1)) &&
        at + 1 < text.size()) {
      ++at;
    }
    word += text[at];
  }
  return false;
}

Result<std::string> take_word(std::string_view& text) {
  std::string word;
  while (!text.empty() && text[0] != ' ' && text[0] != '\t' && !text.starts_with("\\\n")) {
    if (text[0] == '\'' || text[0] == '"') {
      if (!take_quoted(text, word)) return fail(Status::kBadInput, "a quote is never closed");
      continue;
    }
    if (contains("|&;<>()`\n", text.substr(0, 1))) {
      return fail(Status::kBadInput,
                  "\"{}\" is a shell operator, and a command runs without a shell; quote it, or "
                  "use \"script\"",
                  printable(text.substr(0, 1)));
    }
    if (text[0] == '\\' && text.size() > 1) text.remove_prefix(1);
    word += text[0];
    text.remove_prefix(1);
  }
  return word;
}

class DateText {
 public:
  explicit DateText(std::string_view text) : rest_(text) {}

  bool skip(std::string_view characters) {
    if (rest_.empty() || !contains(characters, rest_.substr(0, 1))) return false;
    rest_.remove_prefix(1);
    return true;
  }
  bool at_digit() const { return !rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9'; }
  int number(int digits, int least, int most) {
    int value = 0;
    for (; digits > 0 && at_digit(); --digits, rest_.remove_prefix(1)) {
      value = value * 10 + (rest_[0] - '0');
    }
    require(digits == 0 && value >= least && value <= most);
    return value;
  }
  int number_after(std::string_view separator, int least, int most) {
    require(skip(separator));
    return number(2, least, most);
  }
  std::int64_t nanoseconds() {
    std::int64_t nanos = 0;
    require(at_digit());
    for (std::int64_t unit = 100'000'000; at_digit(); unit /= 10) nanos += unit * number(1, 0, 9);
    return nanos;
  }
  int zone_seconds() {
    skip(" ");
    const int sign = skip("+") ? 1 : skip("-") ? -1 : 0;
    if (sign == 0) {
      if (!skip("Zz") && equals_ignoring_case(rest_, "UTC")) rest_ = "";
      return 0;
    }
    const int hours = number(2, 0, 23);
    return sign * (hours * 3600 + (skip(":") || at_digit() ? number(2, 0, 59) * 60 : 0));
  }
  void require(bool condition) { good_ = good_ && condition; }
  bool ended_well() const { return good_ && rest_.empty(); }

 private:
  std::string_view rest_;
  bool good_ = true;
};

std::optional<std::int64_t> unsigned_digits(std::string_view text, int base) {
  return text.starts_with('-') || text.starts_with('+') ? std::nullopt : parse_integer(text, base);
}

}  // namespace

Result<std::vector<std::string>> split_command(std::string_view text) {
  std::vector<std::string> words;
  for (text = trim(text); !text.empty();) {
    if (text[0] == ' ' || text[0] == '\t' || text.starts_with("\\\n")) {
      text.remove_prefix(text[0] == '\\' ? 2 : 1);
      continue;
    }
    RETAKE_ASSIGN(words.emplace_back(), take_word(text));
  }
  if (words.empty() || words[0].empty()) return fail(Status::kBadInput, "names no program");
  const size_t equals = words[0].find('=');
  if (equals != std::string::npos &&
      shape::variable_name_rule(words[0].substr(0, equals)).empty()) {
    return fail(Status::kBadInput,
                "a command runs without a shell; set variables under \"environment\", or use "
                "\"script\"");
  }
  return words;
}

std::optional<std::int64_t> parse_clock(std::string_view text) {
  DateText date(text);
  std::tm time{};
  time.tm_year = date.number(4, 1970, 2199) - 1900;
  time.tm_mon = date.number_after("-", 1, 12) - 1;
  const int day = time.tm_mday = date.number_after("-", 1, 31);
  std::int64_t nanos = 0;
  int zone = 0;
  if (date.skip("Tt ")) {
    time.tm_hour = date.number(2, 0, 23);
    time.tm_min = date.number_after(":", 0, 59);
    if (date.skip(":")) time.tm_sec = date.number(2, 0, 59);
    if (date.skip(".,")) nanos = date.nanoseconds();
    zone = date.zone_seconds();
  }
  if (!date.ended_well()) return std::nullopt;
  const std::int64_t seconds = ::timegm(&time) - zone;
  // timegm moves a day that its month lacks into the next.
  if (time.tm_mday != day || seconds < 0) return std::nullopt;
  return seconds * 1'000'000'000 + nanos;
}

std::optional<std::uint32_t> parse_color(std::string_view text) {
  if (equals_ignoring_case(text, "black")) return 0x000000;
  if (equals_ignoring_case(text, "white")) return 0xFFFFFF;
  if (text.starts_with('#')) text.remove_prefix(1);
  const std::string digits = text.size() == 3
                                 ? std::string{text[0], text[0], text[1], text[1], text[2], text[2]}
                                 : std::string(text);
  const std::optional<std::int64_t> color = unsigned_digits(digits, 16);
  if (digits.size() != 6 || !color) return std::nullopt;
  return static_cast<std::uint32_t>(*color);
}

std::optional<unsigned> parse_mode(std::string_view text) {
  if (text.starts_with("0o")) text.remove_prefix(2);
  const std::optional<std::int64_t> mode = unsigned_digits(text, 8);
  if (!mode || *mode > 07777) return std::nullopt;
  return static_cast<unsigned>(*mode);
}

}  // namespace retake
