#include "normalize/finders/secrets.h"

#include <algorithm>
#include <functional>

#include "base/encoding.h"
#include "base/text.h"
#include "normalize/characters.h"
#include "normalize/finders/decoding.h"

namespace retake::normalize {
namespace {

/// Shorter values would turn up by chance across the ends of words and lines.
constexpr size_t kShortestSqueezed = 8;
constexpr size_t kShortestSecretLine = 16;
constexpr size_t kPart = SecretParts::kShortestPart;
/// JSON in a URL, or a URL in JSON.
constexpr int kEncodingDepth = 2;

using Search = std::function<Edits(std::string_view)>;

std::string squeeze(std::string_view text) {
  std::string out(text.size(), '\0');
  char* next = out.data();
  for (const char c : text) {
    *next = c;
    next += is_blank(c) ? 0 : 1;
  }
  out.resize(next - out.data());
  return out;
}

/// Turns edits of squeeze(text) into edits of `text`.
void unsqueeze(Edits& edits, std::string_view text) {
  merge_overlaps(edits);
  size_t at = 0;
  size_t kept = 0;
  const auto place_of = [&](size_t squeezed) {
    for (; kept < squeezed || is_blank(text[at]); ++at) kept += is_blank(text[at]) ? 0 : 1;
    return at;
  };
  for (Edit& edit : edits) {
    edit.begin = place_of(edit.begin);
    edit.end = place_of(edit.end - 1) + 1;
  }
}

Edits search_decoded(std::string_view text, const Search& search, int depth) {
  Edits edits = search(text);
  if (depth == 0) return edits;
  for (const auto decode : {decode_percents, decode_backslashes}) {
    const Rewritten decoded = decode(text);
    if (decoded.shifts.empty()) continue;
    for (Edit& edit : search_decoded(decoded.text, search, depth - 1)) {
      edits.push_back({decoded.shifts.old_begin(edit.begin), decoded.shifts.old_end(edit.end),
                       std::move(edit.replacement)});
    }
  }
  return edits;
}

Edits search_every_reading(std::string_view text, const Search& search) {
  Edits edits = search_decoded(text, search, kEncodingDepth);
  size_t last_size = text.size();
  for (const Strip what : {Strip::kSequences, Strip::kStrings}) {
    const Rewritten stripped = strip_escapes(text, what);
    if (stripped.shifts.empty() || stripped.text.size() == last_size) break;
    last_size = stripped.text.size();
    append_edits(edits, through_escapes(search_decoded(stripped.text, search, kEncodingDepth),
                                        stripped.shifts, text));
  }
  return edits;
}

/// The last digits and the padding of base64 text depend on the length of the secret before them.
size_t past_base64_ending(std::string_view text, size_t at) {
  const std::string_view rest = text.substr(at, 8);
  const size_t digits = skip_while(rest, 0, is_base64);
  return digits > 3 ? at : at + skip_while(rest, digits, [](char c) { return c == '='; });
}

}  // namespace

void Secrets::add_needle(Needle needle) {
  std::string squeezed = squeeze(needle.bytes);
  needle.squeezed = squeezed.size() >= kShortestSqueezed;
  if (needle.squeezed) needle.bytes = std::move(squeezed);
  const auto same = [&](const Needle& other) { return other.bytes == needle.bytes; };
  if (trim(needle.bytes).empty() || std::any_of(needles_.begin(), needles_.end(), same)) return;
  longest_ = std::max(longest_, needle.bytes.size());
  needles_.push_back(std::move(needle));
}

void Secrets::add_parts(std::string_view value, const Marks& marks, size_t shortest) {
  if (marks.part.empty()) return;
  for (const std::string_view line : split(value, '\n')) {
    if (!line.starts_with("-----")) parts_.add(std::string(trim(line)), marks.part, shortest);
  }
}

void Secrets::add_base64(std::string_view value, const Marks& marks) {
  for (size_t offset = 0; offset < 3; ++offset) {
    const size_t first_bit = offset * 8;
    const size_t end_bit = first_bit + value.size() * 8;
    const size_t first = (first_bit + 5) / 6;
    Needle needle{
        .bytes =
            to_base64(std::string(offset, '\0').append(value)).substr(first, end_bit / 6 - first),
        .placeholder = marks.whole,
        .base64 = true,
        .shares_first = first_bit % 6 != 0,
        .shares_last = end_bit % 6 != 0};
    add_needle(needle);
    if (value.size() > kPart) add_parts(needle.bytes, marks, kPart * 4 / 3);
    needle.bytes = replace_all(replace_all(needle.bytes, "+", "-"), "/", "_");
    add_needle(needle);
  }
}

void Secrets::add_as_written(std::string_view value, const Marks& marks) {
  add_needle({.bytes = std::string(value),
              .placeholder = marks.whole,
              .whole_word = value.size() < kShortestSqueezed});
  add_parts(value, marks, kPart);
}

void Secrets::add_undeclared(std::string_view value, const Marks& marks) {
  if (value.size() < kShortestSqueezed) return add_as_written(value, marks);
  add(value, marks);
}

void Secrets::add(std::string_view value, const Marks& marks) {
  // Programs drop the newline that ends a typed line or a file.
  value = trim(value);
  const auto add_spelling = [&](std::string_view bytes) {
    add_needle({std::string(bytes), marks.whole});
  };
  add_spelling(value);
  add_spelling(replace_all(value, "\n", "\r\n"));
  if (value.size() < kShortestEncoded) return;
  add_spelling(replace_all(value, " ", "+"));
  add_spelling(replace_all(value, "'", "'\\''"));
  add_base64(value, marks);
  add_parts(value, marks, kPart);
  if (value.size() >= kShortestSqueezed) {
    // A host name is folded to lower case on its way.
    add_spelling(to_lower(value));
    std::string hex = to_hex(value);
    add_spelling(hex);
    if (value.size() > kPart) add_parts(hex, marks, kPart * 2);
    for (char& c : hex) c = is_letter(c) ? static_cast<char>(c - 'a' + 'A') : c;
    add_spelling(hex);
  }
  for (const std::string_view line : split(value, '\n')) {
    if (trim(line).size() >= kShortestSecretLine && !line.starts_with("-----")) add_spelling(line);
  }
}

Edits Secrets::find_whole(std::string_view text) const {
  if (needles_.empty()) return {};
  const std::string squeezed = squeeze(text);
  Edits exact;
  Edits loose;
  for (const Needle& needle : needles_) {
    const std::string_view in = needle.squeezed ? squeezed : text;
    const size_t size = needle.bytes.size();
    Edits found;
    for (size_t at = find_bytes(in, needle.bytes); at != kNowhere;) {
      const size_t begin = needle.shares_first && is_base64(byte_at(in, at - 1)) ? at - 1 : at;
      const size_t end = at + size + (needle.shares_last && is_base64(byte_at(in, at + size)));
      const bool in_word = (is_alphanumeric(byte_at(in, at - 1)) && !follows_escape(in, at)) ||
                           is_alphanumeric(byte_at(in, end));
      if (!needle.whole_word || !in_word) found.push_back({begin, end, needle.placeholder});
      at = find_bytes(in, needle.bytes, at + size);
    }
    if (needle.base64) {
      if (needle.squeezed) unsqueeze(found, text);
      for (Edit& edit : found) edit.end = past_base64_ending(text, edit.end);
    }
    append_edits(needle.squeezed && !needle.base64 ? loose : exact, std::move(found));
  }
  unsqueeze(loose, text);
  append_edits(exact, std::move(loose));
  append_edits(exact, parts_.find(text));
  return exact;
}

Edits Secrets::find_start_at_end(std::string_view text) const {
  const std::string squeezed = squeeze(text);
  Edits exact;
  Edits loose;
  for (const Needle& needle : needles_) {
    const std::string_view in = needle.squeezed ? squeezed : text;
    const size_t most = needle.bytes.size() - (needle.base64 ? 0 : 1);
    for (size_t at = in.size() - std::min(most, in.size()); at < in.size(); ++at) {
      if (!needle.bytes.starts_with(in.substr(at))) continue;
      (needle.squeezed ? loose : exact).push_back({at, in.size(), ""});
      break;
    }
  }
  unsqueeze(loose, text);
  append_edits(exact, std::move(loose));
  return exact;
}

Edits Secrets::find(std::string_view text) const {
  if (needles_.empty()) return {};
  return search_every_reading(text, [&](std::string_view in) { return find_whole(in); });
}

size_t Secrets::unfinished(std::string_view text) const {
  if (needles_.empty()) return text.size();
  const size_t from = text.size() - std::min(text.size(), reach());
  const std::string_view tail = text.substr(from);
  size_t earliest = tail.size();
  const Search search = [&](std::string_view in) {
    Edits starts = find_start_at_end(in);
    const size_t escape = unfinished_escape(in);
    if (escape < in.size()) {
      starts.push_back({escape, in.size(), ""});
      append_edits(starts, find_start_at_end(in.substr(0, escape)));
    }
    return starts;
  };
  for (const Edit& start : search_every_reading(tail, search)) {
    earliest = std::min(earliest, start.begin);
  }
  return from + earliest;
}

}  // namespace retake::normalize
