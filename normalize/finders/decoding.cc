#include "normalize/finders/decoding.h"

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "base/utf8.h"
#include "normalize/characters.h"

namespace retake::normalize {
namespace {

constexpr char kEscape = '\x1b';
constexpr size_t kLongestSequence = 64;

bool is_parameter(char c) { return c >= 0x20 && c <= 0x3F; }
bool is_intermediate(char c) { return c >= 0x20 && c <= 0x2F; }

/// The end of the escape sequence at `at`, or kNowhere where the text ends first.
size_t sequence_end(std::string_view text, size_t at) {
  const size_t last = byte_at(text, at + 1) == '[' ? skip_while(text, at + 2, is_parameter)
                                                   : skip_while(text, at + 1, is_intermediate);
  if (last >= text.size()) return kNowhere;
  return text[last] >= 0x30 && text[last] <= 0x7E ? last + 1 : last;
}

/// The end of the payload that follows an introducer such as OSC.
size_t payload_end(std::string_view text, size_t at) {
  const size_t end = skip_while(text, at, [](char c) { return c != '\a' && c != kEscape; });
  return byte_at(text, end) == '\a' ? end + 1 : end;
}

std::optional<char32_t> digits_at(std::string_view text, size_t at, size_t count, int base) {
  if (at + count > text.size() || !is_hex(text[at])) return std::nullopt;
  const auto value = parse_integer(text.substr(at, count), base);
  return value ? std::optional(static_cast<char32_t>(*value)) : std::nullopt;
}

/// Appends what the backslash escape at the start of `text` stands for, and returns its size.
size_t decode_backslash(std::string_view text, std::string& out) {
  const char kind = text[1];
  if (const auto unit = kind == 'u' ? digits_at(text, 2, 4, 16) : std::nullopt) {
    const bool is_pair = (*unit & 0xFC00) == 0xD800 && text.substr(6).starts_with("\\u");
    const auto low = is_pair ? digits_at(text, 8, 4, 16) : std::nullopt;
    append_utf8(out, low ? 0x10000 + ((*unit & 0x3FF) << 10) + (*low & 0x3FF) : *unit);
    return low ? 12 : 6;
  }
  if (const auto byte = kind == 'x' ? digits_at(text, 2, 2, 16) : digits_at(text, 1, 3, 8)) {
    out += static_cast<char>(*byte);
    return 4;
  }
  const size_t control = std::string_view("nrtbf").find(kind);
  out += control == kNowhere ? kind : "\n\r\t\b\f"[control];
  return 2;
}

/// The escape character shortly before `position`, or kNowhere.
size_t recent_escape(std::string_view text, size_t position) {
  const size_t from = position - std::min(position, kLongestSequence);
  const void* found = from == position ? nullptr : ::memrchr(&text[from], kEscape, position - from);
  return found == nullptr ? kNowhere : static_cast<const char*>(found) - text.data();
}

}  // namespace

Rewritten strip_escapes(std::string_view text, Strip what) {
  Rewriter rewriter(text);
  for (size_t at = text.find(kEscape); at != kNowhere;) {
    size_t end = sequence_end(text, at);
    if (end == kNowhere) break;
    const char kind = text[at + 1];
    if (what == Strip::kStrings && std::string_view("]P_^X").find(kind) != kNowhere) {
      end = payload_end(text, end);
    }
    // grep and gcc clear the rest of the line with each change of colour.
    const std::string_view sequence = text.substr(at, end - at);
    const bool is_style =
        (kind == '[' && sequence.back() == 'm') || sequence == "\x1b[K" || sequence == "\x1b(B";
    if (what != Strip::kStyles || is_style) rewriter.replace(at, end, "");
    at = text.find(kEscape, end);
  }
  return rewriter.finish();
}

Rewritten decode_percents(std::string_view text) {
  Rewriter rewriter(text);
  for (size_t at = text.find('%'); at != kNowhere; at = text.find('%', at + 1)) {
    if (const auto code = digits_at(text, at + 1, 2, 16)) {
      const char byte = static_cast<char>(*code);
      rewriter.replace(at, at + 3, {&byte, 1});
    }
  }
  return rewriter.finish();
}

Rewritten decode_backslashes(std::string_view text) {
  Rewriter rewriter(text);
  for (size_t at = text.find('\\'); at != kNowhere && at + 1 < text.size();) {
    std::string decoded;
    const size_t end = at + decode_backslash(text.substr(at), decoded);
    rewriter.replace(at, end, decoded);
    at = text.find('\\', end);
  }
  return rewriter.finish();
}

std::string control_sequences_in(std::string_view text) {
  std::string sequences;
  for (size_t at = text.find("\x1b["); at != kNowhere; at = text.find("\x1b[", at + 1)) {
    const size_t end = sequence_end(text, at);
    if (end != kNowhere) sequences += text.substr(at, end - at);
  }
  return sequences;
}

size_t past_control_sequence(std::string_view text, size_t position) {
  const size_t start = recent_escape(text, position);
  const size_t end = start == kNowhere ? kNowhere : sequence_end(text, start);
  return end == kNowhere ? position : std::max(end, position);
}

bool follows_escape(std::string_view text, size_t position) {
  const char last = byte_at(text, position - 1);
  const char before_last = byte_at(text, position - 2);
  if (before_last == '\\' && (last == 'n' || last == 'r' || last == 't')) return true;
  if (byte_at(text, position - 3) == '%' && is_hex(before_last) && is_hex(last)) return true;
  const size_t start = recent_escape(text, position);
  return start != kNowhere && sequence_end(text, start) == position;
}

size_t unfinished_escape(std::string_view text) {
  const size_t sequence = recent_escape(text, text.size());
  if (sequence != kNowhere && sequence_end(text, sequence) == kNowhere) return sequence;
  for (size_t size = 1; size <= std::min<size_t>(5, text.size()); ++size) {
    const std::string_view tail = text.substr(text.size() - size);
    const size_t digits = tail.starts_with("\\u") || tail.starts_with("\\x") ? 2 : 1;
    const bool is_open = tail[0] == '\\' || (tail[0] == '%' && size <= 2);
    if (is_open && skip_while(tail, digits, is_hex) == size) return text.size() - size;
  }
  return text.size();
}

Edits through_escapes(Edits edits, const OffsetMap& stripped, std::string_view text) {
  for (Edit& edit : edits) {
    edit.begin = stripped.old_begin(edit.begin);
    edit.end = stripped.old_end(edit.end);
    edit.replacement += control_sequences_in(text.substr(edit.begin, edit.end - edit.begin));
  }
  return edits;
}

}  // namespace retake::normalize
