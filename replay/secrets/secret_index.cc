#include "replay/secrets/secret_index.h"

#include <algorithm>
#include <cctype>

#include "base/credential_names.h"
#include "base/text.h"
#include "base/utf8.h"

namespace retake::replay {

namespace {

constexpr size_t kIndexedBytes = 4;

/// A text with one layer of escapes undone.
struct Unescaped {
  std::string text;
  /// After each escape: the offset in `text`, and that in the original.
  std::vector<std::pair<size_t, size_t>> anchors{{0, 0}};

  size_t original(size_t offset) const {
    const auto next = std::upper_bound(anchors.begin(), anchors.end(), std::pair(offset, SIZE_MAX));
    return next[-1].second + offset - next[-1].first;
  }
};

/// Appends what the escape at the start of `text` stands for, and gives its size. 0 for none.
size_t take_escape(std::string_view text, std::string& out) {
  static constexpr std::pair<std::string_view, char> kNamed[] = {
      {"\\/", '/'},  {"\\\"", '"'},   {"\\\\", '\\'},  {"\\n", '\n'},
      {"\\r", '\r'}, {"\\t", '\t'},   {"&amp;", '&'},  {"&lt;", '<'},
      {"&gt;", '>'}, {"&quot;", '"'}, {"&apos;", '\''}};
  for (const auto& [escape, meaning] : kNamed) {
    if (!text.starts_with(escape)) continue;
    out += meaning;
    return escape.size();
  }
  const auto take_code = [&](size_t from, size_t end, int base, size_t size) -> size_t {
    const auto code =
        size <= text.size() ? parse_integer(text.substr(from, end - from), base) : std::nullopt;
    if (!code || *code < 0 || *code > 0xFFFF) return 0;
    if (text[0] == '%') {
      out += static_cast<char>(*code);
    } else {
      append_utf8(out, static_cast<char32_t>(*code));
    }
    return size;
  };
  if (text.starts_with('%')) return take_code(1, 3, 16, 3);
  if (text.starts_with("\\u")) return take_code(2, 6, 16, 6);
  const size_t end = text.substr(0, 9).find(';');
  if (!text.starts_with("&#") || end == std::string_view::npos) return 0;
  return text[2] == 'x' ? take_code(3, end, 16, end + 1) : take_code(2, end, 10, end + 1);
}

Unescaped unescape_once(std::string_view text) {
  Unescaped plain;
  for (size_t at = 0; at < text.size();) {
    const char c = text[at];
    const size_t size =
        c == '%' || c == '\\' || c == '&' ? take_escape(text.substr(at), plain.text) : 0;
    if (size == 0) plain.text += c;
    at += std::max<size_t>(size, 1);
    if (size > 0) plain.anchors.emplace_back(plain.text.size(), at);
  }
  return plain;
}

bool is_word_byte(std::string_view text, size_t at) {
  return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
}

bool follows_credential_name(std::string_view text, size_t at) {
  constexpr size_t kReach = 100;
  const std::string_view before = text.substr(at - std::min(at, kReach), std::min(at, kReach));
  const size_t end = before.find_last_not_of("\"'\\:=> \t\r\n") + 1;
  size_t begin = end;
  while (is_word_byte(before, begin - 1) ||
         (begin > 0 && contains("_-", before.substr(begin - 1, 1)))) {
    --begin;
  }
  return credential_kind(before.substr(begin, end - begin)) != CredentialKind::kNone;
}

size_t first_two_of(std::string_view text) {
  return static_cast<size_t>(static_cast<unsigned char>(text[0])) << 8 |
         static_cast<unsigned char>(text[1]);
}

}  // namespace

bool could_be_ordinary(std::string_view value) {
  const bool is_word = value.find_first_of("0123456789-_") == std::string_view::npos;
  return value.size() < (is_word ? 12 : 8);
}

size_t SecretIndex::add(std::string_view value) {
  const std::string spellings[] = {std::string(value), unescape_once(value).text,
                                   replace_all(value, " ", "+")};
  size_t id = values_.size();
  for (const std::string& spelling : spellings) {
    if (const auto known = ids_.find(spelling); known != ids_.end()) id = known->second;
  }
  if (id == values_.size()) values_.emplace_back(value);
  for (const std::string& spelling : spellings) {
    ids_.emplace(spelling, id);
    if (spelling.size() < kIndexedBytes) continue;
    sizes_[spelling.substr(0, kIndexedBytes)].insert(spelling.size());
    first_two_bytes_.set(first_two_of(spelling));
  }
  return id;
}

void SecretIndex::find_as_written(std::string_view text, std::vector<Occurrence>& found) const {
  for (size_t at = 0; at + kIndexedBytes <= text.size(); ++at) {
    if (!first_two_bytes_[first_two_of(text.substr(at))]) continue;
    const auto sizes = sizes_.find(text.substr(at, kIndexedBytes));
    if (sizes == sizes_.end()) continue;
    for (const size_t size : sizes->second) {
      const std::string_view value = text.substr(at, size);
      const auto known = value.size() == size ? ids_.find(value) : ids_.end();
      if (known == ids_.end()) continue;
      const bool is_inside_word = is_word_byte(text, at - 1) || is_word_byte(text, at + size);
      const bool is_number = value.find_first_not_of("0123456789") == std::string_view::npos;
      if (is_number && is_inside_word) continue;
      if (could_be_ordinary(value) && (is_inside_word || !follows_credential_name(text, at)))
        continue;
      found.push_back({at, at + size, known->second});
      at += size - 1;
      break;
    }
  }
}

std::vector<SecretIndex::Occurrence> SecretIndex::find(std::string_view text) const {
  std::vector<Occurrence> found;
  if (sizes_.empty()) return found;
  // A URL inside JSON, or inside another URL, is escaped twice.
  constexpr size_t kMostLayers = 2;
  std::vector<Unescaped> layers;
  layers.reserve(kMostLayers);
  for (std::string_view plain = text;; plain = layers.back().text) {
    const size_t first = found.size();
    find_as_written(plain, found);
    for (size_t i = first; i < found.size(); ++i) {
      for (auto layer = layers.rbegin(); layer != layers.rend(); ++layer) {
        found[i] = {layer->original(found[i].begin), layer->original(found[i].end), found[i].id};
      }
    }
    if (layers.size() == kMostLayers || plain.find_first_of("%\\&") == std::string_view::npos)
      break;
    if (layers.emplace_back(unescape_once(plain)).anchors.size() == 1) break;
  }
  std::sort(found.begin(), found.end(), [](const Occurrence& a, const Occurrence& b) {
    return a.begin != b.begin ? a.begin < b.begin : a.end > b.end;
  });
  std::vector<Occurrence> apart;
  for (const Occurrence& one : found) {
    if (apart.empty() || one.begin >= apart.back().end) apart.push_back(one);
  }
  return apart;
}

std::string SecretIndex::replace(
    std::string_view text, const std::function<std::string(size_t, std::string_view)>& with) const {
  std::string out;
  size_t copied = 0;
  for (const Occurrence& one : find(text)) {
    out.append(text.substr(copied, one.begin - copied));
    out += with(one.id, text.substr(one.begin, one.end - one.begin));
    copied = one.end;
  }
  return out.append(text.substr(copied));
}

}  // namespace retake::replay
