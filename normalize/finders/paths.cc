#include "normalize/finders/paths.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "normalize/characters.h"
#include "normalize/finders/decoding.h"

namespace retake::normalize {
namespace {

bool is_name_character(char c) { return is_alphanumeric(c) || c == '_' || c == '-' || c == '.'; }

bool can_end_path(std::string_view text, size_t at) {
  // A full stop ends a sentence unless a name goes on after it.
  const char next = byte_at(text, skip_while(text, at, [](char c) { return c == '.'; }));
  return !is_name_character(next);
}

bool can_start_path(std::string_view text, size_t at) {
  const size_t word = skip_back_while(text, at, is_name_character);
  if (follows_escape(text, at)) return true;
  // What follows a placeholder is the rest of a path that was replaced before.
  if (word == at) {
    const std::string_view before = text.substr(0, at);
    return !before.ends_with("-directory>") && !before.ends_with("-root>") &&
           !before.ends_with("-dir>");
  }
  if (byte_at(text, word - 1) == '/') return false;
  // An option such as -I, an ellipsis, or the a/ and b/ of a diff.
  const std::string_view before = text.substr(word, at - word);
  return before[0] == '-' || before.ends_with("...") || before == "a" || before == "b";
}

}  // namespace

void Paths::add(std::string_view path, const std::string& placeholder) {
  while (path.ends_with('/')) path.remove_suffix(1);
  if (!path.starts_with('/')) return;
  const std::string encoded = url_encode(path);
  for (const std::string& bytes : {std::string(path), encoded, replace_all(encoded, "%2F", "/"),
                                   replace_all(path, "/", "\\/")}) {
    const auto place =
        std::find_if(spellings_.begin(), spellings_.end(), [&](const Spelling& next) {
          return next.bytes.size() < bytes.size() || next.bytes == bytes;
        });
    if (place == spellings_.end() || place->bytes != bytes) {
      spellings_.insert(place, {bytes, placeholder});
    }
  }
}

const Paths::Spelling* Paths::longest_at(std::string_view text, size_t at) const {
  const std::string_view rest = text.substr(at);
  for (const Spelling& spelling : spellings_) {
    const size_t size = spelling.bytes.size();
    if (size > rest.size() || rest[size - 1] != spelling.bytes.back()) continue;
    if (rest.starts_with(spelling.bytes) && can_end_path(text, at + size)) return &spelling;
  }
  return nullptr;
}

Edits Paths::find(std::string_view text) const {
  Edits edits;
  if (spellings_.empty()) return edits;
  for (const char first : {'/', '%', '\\'}) {
    size_t last_end = kNowhere;
    for (size_t at = text.find(first); at != kNowhere; at = text.find(first, at)) {
      const Spelling* found = longest_at(text, at);
      if (found == nullptr || (at != last_end && !can_start_path(text, at))) {
        ++at;
        continue;
      }
      last_end = at + found->bytes.size();
      edits.push_back({at, last_end, found->placeholder});
      at = last_end;
    }
  }
  return edits;
}

}  // namespace retake::normalize
