#include "normalize/finders/pattern.h"

#include <re2/re2.h>

#include "base/text.h"
#include "base/utf8.h"
#include "normalize/characters.h"
#include "normalize/finders/decoding.h"

namespace retake::normalize {
namespace {

bool has_special_characters(std::string_view pattern) {
  return pattern.find_first_of("\\.+*?()|[]{}^$") != kNowhere;
}

}  // namespace

Result<Pattern> Pattern::compile(const Normalization::Pattern& source) {
  Pattern pattern(source);
  if (source.literal) return pattern;
  if (!has_special_characters(source.text) && !contains(source.replacement, "\\")) return pattern;
  auto regex = Regex::compile(source.text);
  const Result<> usable =
      regex ? regex->check_replacement(source.replacement) : fail(regex.error());
  if (!usable) {
    return fail(Status::kBadInput, "normalization.patterns: `{}`: {}", printable(source.text),
                usable.error().message);
  }
  pattern.regex_ = std::move(*regex);
  return pattern;
}

std::optional<Edit> Pattern::next_match(std::string_view text, size_t from) const {
  if (!regex_) {
    const size_t at = find_bytes(text, source_.text, from);
    if (at == kNowhere) return std::nullopt;
    return Edit{at, at + source_.text.size(), source_.replacement};
  }
  const RE2& engine = regex_->engine();
  re2::StringPiece groups[10];
  const int count = 1 + RE2::MaxSubmatch(source_.replacement);
  if (!engine.Match({text.data(), text.size()}, from, text.size(), RE2::UNANCHORED, groups,
                    count)) {
    return std::nullopt;
  }
  const auto begin = static_cast<size_t>(groups[0].data() - text.data());
  Edit edit{begin, begin + groups[0].size(), ""};
  engine.Rewrite(&edit.replacement, source_.replacement, groups, count);
  return edit;
}

Edits Pattern::find(std::string_view text, const Placeholders& placeholders) const {
  if (regex_ && has_special_characters(source_.text) &&
      find_bytes(text, source_.text) != kNowhere) {
    *seen_as_text_ = true;
  }
  Edits edits;
  for (size_t from = 0; from < text.size();) {
    std::optional<Edit> match = next_match(text, from);
    if (!match || match->begin == text.size()) break;
    if (match->begin == match->end) {
      from = match->end + decode_utf8(text.substr(match->end)).size;
      continue;
    }
    from = std::max(past_control_sequence(text, match->begin),
                    placeholders.end_of_enclosing(text, match->begin, match->end));
    if (from > match->begin) continue;
    from = match->end;
    edits.push_back(std::move(*match));
  }
  return edits;
}

std::string Pattern::warning() const {
  if (!*seen_as_text_) return "";
  return format(
      "the pattern `{}` occurs in the output as plain text, but `pattern` is an RE2 expression; "
      "write `literal` in its place to match exactly that text",
      printable(source_.text));
}

}  // namespace retake::normalize
