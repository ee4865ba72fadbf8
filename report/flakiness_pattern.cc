#include "report/flakiness_pattern.h"

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "normalize/characters.h"
#include "normalize/finders/presets.h"
#include "normalize/normalizer.h"
#include "report/flakiness_times.h"

namespace retake::report {
namespace {

using normalize::byte_at;
using normalize::is_alphanumeric;
using normalize::is_digit;
using normalize::is_letter;
using normalize::skip_back_while;
using normalize::skip_while;

constexpr size_t kMostLineFixes = 16;

/// Two forms of a line, and where they first differ.
struct LinePair {
  std::string a;
  std::string b;
  size_t split = 0;
  bool same() const { return a == b; }
};

LinePair under_fixes(const std::vector<SuggestedFix>& fixes, LinePair pair) {
  normalize::RunValues context;
  context.settings.tokens = false;
  for (const SuggestedFix& fix : fixes) {
    if (fix.kind == SuggestedFix::Kind::kPreset) {
      context.settings.presets.push_back(fix.value);
    } else {
      context.settings.patterns.push_back({fix.value, false, fix.replacement});
    }
  }
  if (const auto normalizer = normalize::Normalizer::create(std::move(context))) {
    pair = {normalizer->text(pair.a), normalizer->text(pair.b)};
  }
  pair.split = std::mismatch(pair.a.begin(), pair.a.end(), pair.b.begin(), pair.b.end()).first -
               pair.a.begin();
  return pair;
}

std::optional<SuggestedFix> preset_for(const LinePair& pair) {
  for (size_t preset = 0; preset < std::size(normalize::kPresetNames); ++preset) {
    const auto covers_split = [&](const std::string& line) {
      const normalize::Edits found = normalize::find_preset(preset, line);
      return std::any_of(found.begin(), found.end(), [&](const normalize::Edit& edit) {
        return edit.begin <= pair.split && pair.split < edit.end;
      });
    };
    if (covers_split(pair.a) && covers_split(pair.b)) {
      return SuggestedFix{SuggestedFix::Kind::kPreset, std::string(normalize::kPresetNames[preset]),
                          ""};
    }
  }
  return std::nullopt;
}

struct ValueShape {
  bool (*holds)(char);
  std::string_view expression;
  std::string_view placeholder;
};

/// From the narrowest to the widest.
constexpr ValueShape kValueShapes[] = {
    {[](char c) { return is_digit(c) || c == '.'; }, R"(\d+)", "<number>"},
    {[](char c) { return is_digit(c) || (c >= 'a' && c <= 'f'); }, "[0-9a-f]", "<hex>"},
    {is_alphanumeric, "[0-9A-Za-z]", "<id>"},
    {[](char c) { return normalize::is_base64(c); }, R"([\w+/-])", "<id>"},
};

/// The part of both lines that varies.
struct VaryingValue {
  size_t begin = 0;
  size_t ends[2] = {};
  std::string expression;
  std::string_view placeholder;
};

/// A word such as "yes" or "Failed" is behaviour, and no value to mask.
bool looks_generated(std::string_view value) {
  const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
  const auto is_small = [](char c) { return c >= 'a' && c <= 'z'; };
  return std::any_of(value.begin(), value.end(), is_digit) ||
         (value.size() >= 6 && std::any_of(value.begin() + 1, value.end(), is_capital) &&
          std::any_of(value.begin(), value.end(), is_small));
}

std::optional<VaryingValue> value_of_shape(const LinePair& pair, const ValueShape& shape) {
  const bool is_number = shape.placeholder == "<number>";
  const auto is_dot = [](char c) { return c == '.'; };
  VaryingValue value{.placeholder = shape.placeholder};
  value.begin = std::min(
      pair.split, skip_while(pair.a, skip_back_while(pair.a, pair.split, shape.holds), is_dot));
  // A number may have a name before it and a unit after it, but is no piece of an id.
  const size_t word = is_number ? skip_back_while(pair.a, value.begin, is_letter) : value.begin;
  if (is_alphanumeric(byte_at(pair.a, word - 1))) return std::nullopt;
  std::string_view texts[2];
  std::string_view followers[2];
  for (const int side : {0, 1}) {
    const std::string_view line = side == 0 ? pair.a : pair.b;
    const size_t end = skip_back_while(line, skip_while(line, pair.split, shape.holds), is_dot);
    if (end <= value.begin) return std::nullopt;
    const size_t unit = is_number ? skip_while(line, end, is_letter) : end;
    if (is_alphanumeric(byte_at(line, unit))) return std::nullopt;
    value.ends[side] = end;
    texts[side] = line.substr(value.begin, end - value.begin);
    followers[side] = line.substr(end, unit - end + 1);
  }
  if (texts[0] == texts[1] || followers[0] != followers[1]) return std::nullopt;
  if (!looks_generated(texts[0]) && !looks_generated(texts[1])) return std::nullopt;
  value.expression = shape.expression;
  if (!is_number) {
    value.expression +=
        texts[0].size() == texts[1].size() ? format("{{{}}}", texts[0].size()) : "+";
  } else if (contains(texts[0], ".") || contains(texts[1], ".")) {
    value.expression += R"((?:\.\d+)*)";
  }
  return value;
}

bool is_plain_mark(char c) { return c >= ' ' && c <= '~' && !is_alphanumeric(c); }

/// The word before a value, with the marks between them. Presets apply after patterns, so their
/// placeholders cannot be part of one.
std::string_view context_before(std::string_view line, size_t begin) {
  const size_t marks = skip_back_while(line, begin, is_plain_mark);
  size_t start = skip_back_while(line, marks, is_letter);
  if (byte_at(line, marks) == '>') {
    const size_t open = line.rfind('<', marks);
    const std::string_view name =
        open == std::string_view::npos ? "" : line.substr(open, marks + 1 - open);
    const auto& presets = normalize::kPresetPlaceholders;
    start = std::count(std::begin(presets), std::end(presets), name) > 0 || name.empty() ? marks + 1
                                                                                         : open;
  }
  return line.substr(start, begin - start);
}

std::string_view context_after(const LinePair& pair, const VaryingValue& value) {
  const std::string_view a = std::string_view(pair.a).substr(value.ends[0]);
  const size_t marks = skip_while(a, 0, [](char c) { return is_plain_mark(c) && c != '<'; });
  const std::string_view with_word = a.substr(0, skip_while(a, marks, is_letter));
  const std::string_view b = std::string_view(pair.b).substr(value.ends[1]);
  if (b.starts_with(with_word) && !is_digit(byte_at(a, with_word.size()))) return with_word;
  return b.starts_with(a.substr(0, marks)) ? a.substr(0, marks) : "";
}

/// Unlike Regex::quote, it leaves spaces and harmless marks readable.
std::string quote_specials(std::string_view text) {
  std::string quoted;
  for (const char c : text) {
    if (contains("\\.+*?()|[]{}^$", {&c, 1})) quoted += '\\';
    quoted += c;
  }
  return quoted;
}

/// The whole of a date or a time, of which only the seconds may differ yet.
std::optional<VaryingValue> value_of_time(const LinePair& pair) {
  VaryingValue value{.placeholder = "<time>"};
  std::string expressions[2];
  for (const int side : {0, 1}) {
    const std::string_view line = side == 0 ? pair.a : pair.b;
    for (const TimeWords& words : find_time_words(line, false)) {
      const std::string_view text = line.substr(words.begin, words.end - words.begin);
      const bool is_time = words.holds_date || contains(text, ":") || contains(text, "_");
      if (words.count < 2 || !is_time || pair.split < words.begin || pair.split > words.end)
        continue;
      value.begin = words.begin;
      value.ends[side] = words.end;
      for (size_t at = 0; at < text.size();) {
        const size_t digits = skip_while(text, at, is_digit);
        const size_t blanks = skip_while(text, at, [](char c) { return c == ' '; });
        const size_t name = skip_while(text, at, is_letter) == at + 3 ? at + 3 : at;
        expressions[side] += digits > at   ? R"(\d+)"
                             : blanks > at ? " +"
                             : name > at   ? "[A-Z][a-z]{2}"
                                           : quote_specials(text.substr(at, 1));
        at = std::max({digits, blanks, name, at + 1});
      }
    }
  }
  if (expressions[0].empty() || expressions[0] != expressions[1]) return std::nullopt;
  value.expression = std::move(expressions[0]);
  return value;
}

std::optional<SuggestedFix> pattern_for(const LinePair& pair) {
  std::optional<VaryingValue> value = value_of_time(pair);
  for (const ValueShape& shape : kValueShapes) {
    if (!value) value = value_of_shape(pair, shape);
  }
  if (!value) return std::nullopt;
  const std::string_view before = context_before(pair.a, value->begin);
  const bool has_word = std::any_of(before.begin(), before.end(), is_letter);
  const std::string_view after = has_word ? "" : context_after(pair, *value);
  const bool at_start = !has_word && before.size() == value->begin;
  const bool at_end = !has_word && value->ends[0] + after.size() == pair.a.size() &&
                      value->ends[1] + after.size() == pair.b.size();
  return SuggestedFix{
      SuggestedFix::Kind::kPattern,
      format("{}{}{}{}{}", at_start ? "^" : "", quote_specials(before), value->expression,
             quote_specials(after), at_end ? "$" : ""),
      replace_all(format("{}{}{}", before, value->placeholder, after), "\\", "\\\\")};
}

}  // namespace

bool LineFixes::reconcile(const std::string& a, const std::string& b) {
  std::vector<SuggestedFix> trial = fixes_;
  for (;;) {
    const LinePair pair = under_fixes(trial, {a, b});
    if (pair.same()) break;
    std::optional<SuggestedFix> next = preset_for(pair);
    if (!next) next = pattern_for(pair);
    if (!next || trial.size() == kMostLineFixes) return false;
    if (std::find(trial.begin(), trial.end(), *next) != trial.end()) return false;
    trial.push_back(std::move(*next));
  }
  fixes_ = std::move(trial);
  return true;
}

}  // namespace retake::report
