#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/sha256.h"
#include "fsdiff/normalize_hooks.h"

namespace retake::fsdiff {

/// What a capture says of a file's content.
struct ContentDigest {
  std::int64_t size = 0;  ///< These three are of the filtered content, or of its listing.
  std::string sha256;
  std::optional<std::vector<std::string>> text;
  bool is_excerpt = false;
  std::string raw_sha256;  ///< Empty where the file holds a secret.
};

/// Hashes a text piece by piece, and keeps all of a short one and both ends of a long one.
class TextDigester {
 public:
  explicit TextDigester(size_t longest_shown) : longest_shown_(longest_shown) {}
  void add(std::string_view text);
  const Sha256& hash() const { return hash_; }
  ContentDigest finish();

 private:
  size_t longest_shown_;
  Sha256 hash_;
  size_t size_ = 0;
  size_t newlines_ = 0;
  std::string start_;
  std::string end_;
};

/// Filters and hashes a file's bytes piece by piece.
class ByteDigester {
 public:
  explicit ByteDigester(const NormalizeHooks& filter) : filter_(filter) {}
  void add(std::string_view raw);
  ContentDigest finish();

 private:
  /// A file is text if this much of its start has no NUL. Text up to this size is shown whole.
  static constexpr size_t kTextWindow = 64 << 10;

  const NormalizeHooks& filter_;
  std::optional<bool> is_text_;
  bool holds_secret_ = false;
  TextDigester filtered_{kTextWindow};
  std::optional<Sha256> raw_hash_;
};

/// For normalized lines that stand for a file's content, or a folder's.
ContentDigest digest_of_listing(const std::vector<std::string>& lines);
/// "120 bytes, sha256 0123456789abcdef".
std::string size_and_hash(std::int64_t size, std::string_view sha256);

}  // namespace retake::fsdiff
