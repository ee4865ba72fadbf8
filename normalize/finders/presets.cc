#include "normalize/finders/presets.h"

#include <mutex>
#include <optional>

#include "base/regex.h"
#include "normalize/characters.h"
#include "normalize/finders/decoding.h"

namespace retake::normalize {
namespace {

// NOLINTBEGIN(bugprone-macro-parentheses): string literals are joined.
#define RETAKE_DAY "(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)"
#define RETAKE_MONTH "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
#define RETAKE_TIME R"([0-2]\d:[0-5]\d(?::[0-6]\d(?:[.,]\d+)?)?)"
#define RETAKE_ZONE R"((?: ?(?:Z|UTC|GMT|[+-]\d\d:?\d\d))?)"
// NOLINTEND(bugprone-macro-parentheses)

constexpr std::string_view kPresetExpressions[] = {
    "[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}",
    // ISO 8601; HTTP and mail; date, git, ls and syslog; web server logs; a time or a date alone.
    R"(\d{4}[-/]\d\d[-/]\d\d[T _])" RETAKE_TIME RETAKE_ZONE                              //
    "|(?:" RETAKE_DAY R"(, )?\d\d? )" RETAKE_MONTH R"( \d{4} )" RETAKE_TIME RETAKE_ZONE  //
    "|(?:" RETAKE_DAY " )?" RETAKE_MONTH R"(  ?\d\d? )" RETAKE_TIME
    R"((?:(?: [AP]M)?(?: [A-Z]{3,4})? \d{4}\b)?)" RETAKE_ZONE      //
    R"(|\d\d/)" RETAKE_MONTH R"(/\d{4}:)" RETAKE_TIME RETAKE_ZONE  //
    R"(|[0-2]\d:[0-5]\d:[0-6]\d(?:[.,]\d+)?|\d{4}-[01]\d-[0-3]\d)",
    R"((?:\d+h ?)?(?:\d+m ?)?\d+(?:\.\d+)?)"
    R"((?: ?(?:(?:nano|micro|milli)?seconds?|minutes?|secs?|mins?|[nuµμm]s)|s| s\b))",
    "0x[[:xdigit:]]{6,16}",
};

#undef RETAKE_DAY
#undef RETAKE_MONTH
#undef RETAKE_TIME
#undef RETAKE_ZONE

/// Whether `mark` stands between a byte that passes `before` and one that passes `after`.
bool has_between(std::string_view text, char mark, bool (*before)(char), bool (*after)(char)) {
  for (size_t at = text.find(mark); at != kNowhere; at = text.find(mark, at + 1)) {
    if (before(byte_at(text, at - 1)) && after(byte_at(text, at + 1))) return true;
  }
  return false;
}

bool has_unit_after_digit(std::string_view text) {
  for (size_t at = 0; at < text.size(); ++at) {
    if (!is_digit(text[at])) continue;
    const char unit = byte_at(text, byte_at(text, at + 1) == ' ' ? at + 2 : at + 1);
    if (unit == 's' || unit == 'm' || unit == 'n' || unit == 'u' || (unit & 0x80) != 0) return true;
  }
  return false;
}

/// Compiling an expression costs more than a trivial run may take, so it waits for this.
bool may_hold_preset(std::string_view name, std::string_view text) {
  if (name == "uuid") return has_between(text, '-', is_hex, is_hex);
  if (name == "duration") return has_unit_after_digit(text);
  if (name == "hex_address") return has_between(text, 'x', is_digit, is_hex);
  return has_between(text, ':', is_digit, is_digit) || has_between(text, '-', is_digit, is_digit);
}

const Regex& preset_expression(size_t preset) {
  static std::once_flag compiled[std::size(kPresetNames)];
  static std::optional<Regex> expressions[std::size(kPresetNames)];
  std::call_once(compiled[preset],
                 [&] { expressions[preset] = Regex::compile(kPresetExpressions[preset]).value(); });
  return *expressions[preset];
}

}  // namespace

Edits find_preset(size_t preset, std::string_view text) {
  Edits edits;
  if (!may_hold_preset(kPresetNames[preset], text)) return edits;
  const Regex& expression = preset_expression(preset);
  for (size_t from = 0; const auto match = expression.search(text, from);) {
    from = past_control_sequence(text, match->begin);
    if (from > match->begin) continue;
    from = match->end;
    const bool starts =
        !is_alphanumeric(byte_at(text, match->begin - 1)) || follows_escape(text, match->begin);
    if (starts && !is_alphanumeric(byte_at(text, match->end))) {
      edits.push_back({match->begin, match->end, std::string(kPresetPlaceholders[preset])});
    }
  }
  return edits;
}

}  // namespace retake::normalize
