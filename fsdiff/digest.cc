#include "fsdiff/digest.h"

#include <algorithm>

#include "base/text.h"

namespace retake::fsdiff {
namespace {

constexpr size_t kExcerptLines = 10;
constexpr size_t kExcerptColumns = 200;
constexpr size_t kExcerptBytes = kExcerptLines * kExcerptColumns;

std::string excerpt_line(std::string_view line) {
  if (line.size() <= kExcerptColumns) return std::string(line);
  size_t end = kExcerptColumns;
  while (end > 0 && (line[end] & 0xC0) == 0x80) --end;
  return format("{}…", line.substr(0, end));
}

}  // namespace

void TextDigester::add(std::string_view text) {
  hash_.update(text);
  size_ += text.size();
  newlines_ += std::count(text.begin(), text.end(), '\n');
  start_ += text.substr(0, longest_shown_ - start_.size());
  end_ += text.substr(text.size() - std::min(text.size(), kExcerptBytes));
  end_.erase(0, end_.size() - std::min(end_.size(), kExcerptBytes));
}

ContentDigest TextDigester::finish() {
  ContentDigest digest{static_cast<std::int64_t>(size_), hash_.hex_digest()};
  if (size_ <= longest_shown_) {
    digest.text = split_lines(start_);
    return digest;
  }
  std::vector<std::string_view> first =
      split(std::string_view(start_).substr(0, kExcerptBytes), '\n');
  if (first.size() > 1) first.resize(std::min(first.size() - 1, kExcerptLines));
  // The first of these is the end of a longer line.
  std::vector<std::string_view> last = split(end_, '\n');
  last.erase(last.begin(), last.end() - std::min(last.size() - 1, kExcerptLines + 1));
  std::vector<std::string>& lines = digest.text.emplace();
  for (const std::string_view line : first) lines.push_back(excerpt_line(line));
  lines.push_back(format("<{} left out of {}>",
                         count_of(newlines_ + 1 - first.size() - last.size(), "line"),
                         size_and_hash(digest.size, digest.sha256)));
  for (const std::string_view line : last) lines.push_back(excerpt_line(line));
  digest.is_excerpt = true;
  return digest;
}

void ByteDigester::add(std::string_view raw) {
  if (!is_text_) is_text_ = raw.substr(0, kTextWindow).find('\0') == std::string_view::npos;
  const std::string filtered = *is_text_ ? filter_.text(raw) : filter_.binary(raw);
  if (filtered != raw) {
    // Until now one hash has served for both.
    if (!raw_hash_) raw_hash_ = filtered_.hash();
    holds_secret_ = holds_secret_ || filter_.holds_secret(raw);
  }
  if (raw_hash_ && !holds_secret_) raw_hash_->update(raw);
  filtered_.add(filtered);
}

ContentDigest ByteDigester::finish() {
  ContentDigest digest = filtered_.finish();
  if (!is_text_.value_or(true) || (digest.is_excerpt && !filter_.summarizes)) digest.text.reset();
  if (!holds_secret_) digest.raw_sha256 = raw_hash_ ? raw_hash_->hex_digest() : digest.sha256;
  return digest;
}

ContentDigest digest_of_listing(const std::vector<std::string>& lines) {
  // A few thousand rows or members.
  TextDigester digester(256 << 10);
  for (const std::string& line : lines) digester.add(line + "\n");
  return digester.finish();
}

std::string size_and_hash(std::int64_t size, std::string_view sha256) {
  return format("{}, sha256 {}", count_of(size, "byte"), sha256.substr(0, 16));
}

}  // namespace retake::fsdiff
