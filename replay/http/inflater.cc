#include "replay/http/inflater.h"

#include <zlib.h>

#include "base/text.h"

namespace retake::replay {

bool Inflater::knows(std::string_view content_encoding) {
  const std::string name = to_lower(trim(content_encoding));
  return name == "gzip" || name == "x-gzip" || name == "deflate";
}

Inflater::Inflater() = default;

Inflater::~Inflater() {
  if (stream_) inflateEnd(stream_.get());
}

// "deflate" is meant to have zlib's header, but many senders leave it out.
bool Inflater::start() {
  const unsigned first = static_cast<unsigned char>(input_[0]);
  const unsigned both = first << 8 | static_cast<unsigned char>(input_[1]);
  const bool has_header = both == 0x1F8B || ((first & 0x0F) == Z_DEFLATED && both % 31 == 0);
  constexpr int kEitherHeader = 32;
  stream_ = std::make_unique<z_stream>();
  return inflateInit2(stream_.get(), has_header ? MAX_WBITS + kEitherHeader : -MAX_WBITS) == Z_OK;
}

Inflater::Outcome Inflater::push(std::string_view bytes, std::string& out, size_t limit) {
  input_ += bytes;
  if (!stream_ && input_.size() < 2) return Outcome::kGood;
  if (!stream_ && !start()) return Outcome::kCorrupt;
  stream_->next_in = reinterpret_cast<Bytef*>(input_.data());
  stream_->avail_in = static_cast<uInt>(input_.size());
  char buffer[16384];
  for (bool more = !input_.empty(); more;) {
    if (ended_) inflateReset(stream_.get());  // A gzip file may have several members.
    stream_->next_out = reinterpret_cast<Bytef*>(buffer);
    stream_->avail_out = sizeof buffer;
    const int code = inflate(stream_.get(), Z_SYNC_FLUSH);
    if (code != Z_OK && code != Z_STREAM_END && code != Z_BUF_ERROR) return Outcome::kCorrupt;
    ended_ = code == Z_STREAM_END;
    out.append(buffer, sizeof buffer - stream_->avail_out);
    if (out.size() > limit) return Outcome::kTooLarge;
    more = stream_->avail_in > 0 || (!ended_ && stream_->avail_out == 0);
  }
  input_.clear();
  return Outcome::kGood;
}

}  // namespace retake::replay
