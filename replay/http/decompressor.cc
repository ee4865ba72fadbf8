#include "replay/http/decompressor.h"

#include <brotli/decode.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>

#include "base/os/shared_library.h"
#include "base/text.h"

namespace retake::replay {

class Decompressor::Stage {
 public:
  Stage() = default;
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  virtual ~Stage() = default;
  virtual Outcome push(std::string_view bytes, std::string& out, size_t limit) = 0;
  bool ended = false;
};

namespace {

using Decompressed = Decompressor::Outcome;
constexpr size_t kDecompressedPiece = 16384;
constexpr size_t kMostCodings = 4;

class ZlibStage final : public Decompressor::Stage {
 public:
  ~ZlibStage() override {
    if (started_) inflateEnd(&stream_);
  }

  Decompressed push(std::string_view bytes, std::string& out, size_t limit) override {
    input_ += bytes;
    if (!started_ && input_.size() < 2) return Decompressed::kGood;
    if (!started_ && !start()) return Decompressed::kCorrupt;
    stream_.next_in = reinterpret_cast<Bytef*>(input_.data());
    stream_.avail_in = static_cast<uInt>(input_.size());
    char buffer[kDecompressedPiece];
    for (bool more = !input_.empty(); more;) {
      if (ended) inflateReset(&stream_);  // A gzip file may have several members.
      stream_.next_out = reinterpret_cast<Bytef*>(buffer);
      stream_.avail_out = sizeof buffer;
      const int code = inflate(&stream_, Z_SYNC_FLUSH);
      if (code != Z_OK && code != Z_STREAM_END && code != Z_BUF_ERROR)
        return Decompressed::kCorrupt;
      ended = code == Z_STREAM_END;
      out.append(buffer, sizeof buffer - stream_.avail_out);
      if (out.size() > limit) return Decompressed::kTooLarge;
      more = stream_.avail_in > 0 || (!ended && stream_.avail_out == 0);
    }
    input_.clear();
    return Decompressed::kGood;
  }

 private:
  // "deflate" is meant to have zlib's header, but many senders leave it out.
  bool start() {
    const unsigned first = static_cast<unsigned char>(input_[0]);
    const unsigned both = first << 8 | static_cast<unsigned char>(input_[1]);
    const bool has_header = both == 0x1F8B || ((first & 0x0F) == Z_DEFLATED && both % 31 == 0);
    constexpr int kEitherHeader = 32;
    started_ = inflateInit2(&stream_, has_header ? MAX_WBITS + kEitherHeader : -MAX_WBITS) == Z_OK;
    return started_;
  }

  z_stream stream_{};
  std::string input_;
  bool started_ = false;
};

class BrotliStage final : public Decompressor::Stage {
 public:
  ~BrotliStage() override {
    if (state_ != nullptr) brotli().DestroyInstance(state_);
  }

  Decompressed push(std::string_view bytes, std::string& out, size_t limit) override {
    if (state_ == nullptr) return Decompressed::kNoLibrary;
    const auto* input = reinterpret_cast<const std::uint8_t*>(bytes.data());
    size_t unread = bytes.size();
    for (;;) {
      std::uint8_t buffer[kDecompressedPiece];
      std::uint8_t* next = buffer;
      size_t room = sizeof buffer;
      const auto code = brotli().DecompressStream(state_, &unread, &input, &room, &next, nullptr);
      ended = code == BROTLI_DECODER_RESULT_SUCCESS;
      if (code == BROTLI_DECODER_RESULT_ERROR || (ended && unread > 0))
        return Decompressed::kCorrupt;
      out.append(reinterpret_cast<char*>(buffer), sizeof buffer - room);
      if (out.size() > limit) return Decompressed::kTooLarge;
      if (code != BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT && (ended || room > 0)) {
        return Decompressed::kGood;
      }
    }
  }

 private:
  struct Library : SharedLibrary {
    Library() : SharedLibrary("libbrotlidec.so.1") {}
    RETAKE_LIBRARY_FUNCTION(BrotliDecoder, CreateInstance);
    RETAKE_LIBRARY_FUNCTION(BrotliDecoder, DecompressStream);
    RETAKE_LIBRARY_FUNCTION(BrotliDecoder, DestroyInstance);
  };
  static const Library& brotli() {
    static const Library loaded;
    return loaded;
  }

  BrotliDecoderState* state_ =
      brotli().complete() ? brotli().CreateInstance(nullptr, nullptr, nullptr) : nullptr;
};

class ZstdStage final : public Decompressor::Stage {
 public:
  ~ZstdStage() override {
    if (stream_ != nullptr) zstd().freeDStream(stream_);
  }

  Decompressed push(std::string_view bytes, std::string& out, size_t limit) override {
    if (stream_ == nullptr) return Decompressed::kNoLibrary;
    ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
    for (bool more = !bytes.empty(); more;) {
      char buffer[kDecompressedPiece];
      ZSTD_outBuffer output{buffer, sizeof buffer, 0};
      const size_t code = zstd().decompressStream(stream_, &output, &input);
      if (zstd().isError(code) != 0) return Decompressed::kCorrupt;
      ended = code == 0;
      out.append(buffer, output.pos);
      if (out.size() > limit) return Decompressed::kTooLarge;
      more = input.pos < input.size || (!ended && output.pos == output.size);
    }
    return Decompressed::kGood;
  }

 private:
  struct Library : SharedLibrary {
    Library() : SharedLibrary("libzstd.so.1") {}
    RETAKE_LIBRARY_FUNCTION(ZSTD_, createDStream);
    RETAKE_LIBRARY_FUNCTION(ZSTD_, decompressStream);
    RETAKE_LIBRARY_FUNCTION(ZSTD_, freeDStream);
    RETAKE_LIBRARY_FUNCTION(ZSTD_, isError);
  };
  static const Library& zstd() {
    static const Library loaded;
    return loaded;
  }

  ZSTD_DStream* stream_ = zstd().complete() ? zstd().createDStream() : nullptr;
};

std::unique_ptr<Decompressor::Stage> stage_for_coding(std::string_view name) {
  if (name == "gzip" || name == "x-gzip" || name == "deflate") return std::make_unique<ZlibStage>();
  if (name == "br") return std::make_unique<BrotliStage>();
  if (name == "zstd") return std::make_unique<ZstdStage>();
  return nullptr;
}

}  // namespace

Decompressor::Decompressor() = default;
Decompressor::Decompressor(Decompressor&& other) noexcept = default;
Decompressor& Decompressor::operator=(Decompressor&& other) noexcept = default;
Decompressor::~Decompressor() = default;

std::optional<Decompressor> Decompressor::of(std::string_view content_encoding) {
  if (content_encoding.empty()) return std::nullopt;
  Decompressor made;
  for (const std::string_view name : split(content_encoding, ',')) {
    auto stage = stage_for_coding(to_lower(trim(name)));
    if (!stage || made.stages_.size() == kMostCodings) return std::nullopt;
    made.stages_.insert(made.stages_.begin(), std::move(stage));
  }
  return made;
}

Decompressor::Outcome Decompressor::push(std::string_view bytes, std::string& out, size_t limit) {
  std::string between;
  for (size_t i = 0; i + 1 < stages_.size(); ++i) {
    std::string next;
    const Outcome outcome = stages_[i]->push(bytes, next, limit);
    if (outcome != Outcome::kGood) return outcome;
    between = std::move(next);
    bytes = between;
  }
  return stages_.back()->push(bytes, out, limit);
}

Decompressor::Outcome Decompressor::push_whole(std::string_view bytes, std::string& out,
                                               size_t limit) {
  const Outcome outcome = push(bytes, out, limit);
  const bool ended =
      std::all_of(stages_.begin(), stages_.end(), [](const auto& stage) { return stage->ended; });
  return outcome == Outcome::kGood && !ended && !bytes.empty() ? Outcome::kCorrupt : outcome;
}

}  // namespace retake::replay
