#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace retake::replay {

/// Undoes the content codings gzip, deflate, br and zstd, piece by piece.
class Decompressor {
 public:
  enum class Outcome { kGood, kCorrupt, kTooLarge, kNoLibrary };
  class Stage;

  /// Takes a Content-Encoding, which may list several. Nothing where it lists none, or another.
  static std::optional<Decompressor> of(std::string_view content_encoding);
  Decompressor(Decompressor&& other) noexcept;
  Decompressor& operator=(Decompressor&& other) noexcept;
  ~Decompressor();

  /// Appends to `out`, and gives up once that has grown past `limit`.
  Outcome push(std::string_view bytes, std::string& out, size_t limit);
  /// The same for a whole body, which is corrupt unless it comes to its end.
  Outcome push_whole(std::string_view bytes, std::string& out, size_t limit);

 private:
  Decompressor();
  std::vector<std::unique_ptr<Stage>> stages_;
};

}  // namespace retake::replay
