#include "normalize/finders/secret_parts.h"

#include <algorithm>
#include <optional>

#include "normalize/characters.h"

namespace retake::normalize {
namespace {

constexpr size_t kSeedSize = 4;
/// A table's row, with its borders and colours.
constexpr size_t kLongestRow = 600;
/// Bounds the work for a value that repeats itself.
constexpr size_t kMostStartsOfSeed = 16;

std::uint32_t seed_at(std::string_view text, size_t at) {
  std::uint32_t seed = 0;
  std::memcpy(&seed, text.data() + at, kSeedSize);
  return seed;
}

size_t filter_place(std::uint32_t seed) { return (seed * 0x9E3779B1U) >> 16; }

size_t common_size(std::string_view a, std::string_view b) {
  return std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin();
}

/// Bytes that a text and a value have in common.
struct Piece {
  size_t begin = 0;  ///< In the text.
  size_t offset = 0;
  size_t size = 0;
};

/// Where the value goes on after `piece`: on the same or the next row, or past one lost byte.
std::optional<Piece> next_piece(std::string_view text, std::string_view value, const Piece& piece) {
  const size_t end = piece.begin + piece.size;
  size_t offset = piece.offset + piece.size;
  if (offset >= value.size() || end >= text.size()) return std::nullopt;
  const auto piece_at = [&](size_t begin, size_t from) {
    return Piece{begin, from, common_size(text.substr(begin), value.substr(from))};
  };
  // A program that cuts its own argument at a "/" leaves a NUL there, which shows as a space.
  if (text[end] == ' ' || text[end] == '\0') {
    const Piece next = piece_at(end + 1, offset + 1);
    if (next.size > 0 && next.size >= std::min(kSeedSize, value.size() - next.offset)) return next;
  }
  if (is_alphanumeric(text[end])) return std::nullopt;
  offset = skip_while(value, offset, is_blank);
  const std::string_view seed = value.substr(offset, kSeedSize);
  std::string_view rows = text.substr(end, kLongestRow);
  const size_t newline = rows.find('\n');
  if (newline != kNowhere) rows = rows.substr(0, rows.find('\n', newline + 1));
  // The last few characters are told from chance only by standing alone on the next row.
  const bool is_tail = seed.size() < kSeedSize;
  for (size_t at = is_tail ? newline : 0; !seed.empty() && at != kNowhere; ++at) {
    at = rows.find(seed, at);
    if (at == kNowhere) break;
    const bool ends = !is_tail || !is_alphanumeric(byte_at(text, end + at + seed.size()));
    if (ends && !is_alphanumeric(byte_at(rows, at - 1))) return piece_at(end + at, offset);
  }
  return std::nullopt;
}

}  // namespace

void SecretParts::add(std::string value, const std::string& placeholder, size_t shortest) {
  const auto is_same = [&](const Value& other) { return other.bytes == value; };
  // One that is too short to have parts can still be broken up.
  if (value.size() < 2 * kSeedSize || std::any_of(values_.begin(), values_.end(), is_same)) return;
  for (size_t offset = 0; offset == 0 || offset + shortest <= value.size(); ++offset) {
    const std::uint32_t seed = seed_at(value, offset);
    filter_.set(filter_place(seed));
    std::vector<Start>& starts = starts_[seed];
    if (starts.size() < kMostStartsOfSeed ||
        starts[starts.size() - kMostStartsOfSeed].value != values_.size()) {
      starts.push_back({values_.size(), offset});
    }
  }
  values_.push_back({std::move(value), placeholder, shortest});
}

Edits SecretParts::find(std::string_view text) const {
  Edits edits;
  if (values_.empty()) return edits;
  std::vector<Piece> pieces;
  for (size_t at = 0; at + kSeedSize <= text.size(); ++at) {
    const std::uint32_t seed = seed_at(text, at);
    const auto starts = filter_[filter_place(seed)] ? starts_.find(seed) : starts_.end();
    if (starts == starts_.end()) continue;
    size_t longest = 0;
    for (const Start& start : starts->second) {
      const Value& value = values_[start.value];
      const std::string_view bytes = value.bytes;
      size_t total = common_size(text.substr(at), bytes.substr(start.offset));
      if (start.offset > 0 && total < value.shortest) continue;
      pieces = {{at, start.offset, total}};
      while (const auto next = next_piece(text, bytes, pieces.back())) {
        pieces.push_back(*next);
        total += next->size;
      }
      const bool is_whole = pieces.back().offset + pieces.back().size == bytes.size();
      if (total < value.shortest && !is_whole) continue;
      longest = std::max(longest, pieces[0].size);
      for (const Piece& piece : pieces) {
        edits.push_back({piece.begin, piece.begin + piece.size, value.placeholder});
      }
    }
    // What starts inside a part matters only if it reaches past the part's end.
    if (longest > kShortestPart) at += longest - kShortestPart;
  }
  return edits;
}

size_t SecretParts::unfinished(std::string_view text) const {
  size_t held = 0;
  for (const Value& value : values_) {
    if (value.shortest != kShortestPart) continue;
    while (held < std::min(text.size(), kShortestPart) &&
           find_bytes(value.bytes, text.substr(text.size() - held - 1)) != kNowhere) {
      ++held;
    }
  }
  return text.size() - held;
}

}  // namespace retake::normalize
