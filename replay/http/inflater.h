#pragma once

#include <memory>
#include <string>
#include <string_view>

struct z_stream_s;

namespace retake::replay {

/// Undoes the content codings gzip and deflate, piece by piece.
class Inflater {
 public:
  enum class Outcome { kGood, kCorrupt, kTooLarge };

  static bool knows(std::string_view content_encoding);

  Inflater();
  ~Inflater();
  /// Appends to `out`, and gives up once that has grown past `limit`.
  Outcome push(std::string_view bytes, std::string& out, size_t limit);
  /// Whether the compressed data has come to its end.
  bool ended() const { return ended_; }

 private:
  bool start();

  std::unique_ptr<z_stream_s> stream_;
  std::string input_;
  bool ended_ = false;
};

}  // namespace retake::replay
