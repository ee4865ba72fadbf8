#include "replay/http/parser.h"

// Beast 1.74 uses names that it does not include.
#include <utility>
// clang-format off
#include <boost/beast/http/basic_parser.hpp>
// clang-format on
#include <limits>

namespace retake::replay {

namespace beast_http = boost::beast::http;

class HttpParser::Engine {
 public:
  virtual ~Engine() = default;
  virtual Progress parse(std::string_view& input) = 0;
  virtual bool finish() = 0;
};

template <bool kIsRequest>
class HttpParser::BeastEngine final : public Engine, beast_http::basic_parser<kIsRequest> {
 public:
  BeastEngine(HttpParser& owner, bool has_no_body) : owner_(owner) {
    this->header_limit(kMaxHeadBytes);
    this->body_limit(std::numeric_limits<std::uint64_t>::max());
    this->skip(has_no_body);
  }

  Progress parse(std::string_view& input) override {
    if (!this->is_header_done()) return parse_head(input);
    while (!this->is_done()) {
      if (input.empty()) return Progress::kNeedMore;
      // Beast asserts that a last chunk which it sees for the second time is whole.
      if (waited_ && input.starts_with("0\r\n") && input.size() < 5) return Progress::kNeedMore;
      const Code code = put_some(input);
      waited_ = code == beast_http::error::need_more;
      if (waited_) {
        // Only a chunk's first line or the trailers can be left waiting.
        return input.size() > kMaxHeadBytes ? Progress::kMalformed : Progress::kNeedMore;
      }
      if (code) return Progress::kMalformed;
    }
    return Progress::kDone;
  }

  bool finish() override {
    if (!this->is_header_done()) return false;
    Code code;
    if (!this->is_done()) this->put_eof(code);
    return !code;
  }

 private:
  using Code = boost::beast::error_code;
  using Text = boost::beast::string_view;

  static std::string owned(Text text) { return {text.data(), text.size()}; }

  Code put_some(std::string_view& input) {
    Code code;
    input.remove_prefix(this->put(boost::asio::const_buffer(input.data(), input.size()), code));
    return code;
  }

  // Beast gets the head only once it is whole, because it applies its limit to each piece afresh
  // and reads a folded header differently where a piece ends inside it.
  Progress parse_head(std::string_view& input) {
    while (input.starts_with("\r\n")) input.remove_prefix(2);
    const std::string_view window = input.substr(0, kMaxHeadBytes);
    for (; scanned_ < window.size(); ++scanned_) {
      const auto byte = static_cast<unsigned char>(window[scanned_]);
      if (byte == '\n') {
        if (scanned_ == 0 || window[scanned_ - 1] != '\r') return Progress::kMalformed;
        if (scanned_ >= 2 && window[scanned_ - 2] == '\n') return take_head(input, scanned_ + 1);
      } else if (byte < ' ' && byte != '\r' && byte != '\t') {
        return Progress::kMalformed;
      }
    }
    if (input == "\r") scanned_ = 0;
    return window.size() == kMaxHeadBytes ? Progress::kHeadTooLarge : Progress::kNeedMore;
  }

  Progress take_head(std::string_view& input, size_t size) {
    std::string_view whole = input.substr(0, size);
    if (put_some(whole) || !this->is_header_done()) return Progress::kMalformed;
    input.remove_prefix(size);
    has_head_ = true;
    // With any other coding the body's end is unknown, and the rest would pass for a new request.
    if (kIsRequest && !this->chunked() &&
        find_header(owner_.head.headers, "transfer-encoding") != nullptr) {
      return Progress::kMalformed;
    }
    owner_.head.keep_alive = this->keep_alive();
    if (const auto length = this->content_length()) owner_.head.content_length = *length;
    return Progress::kHead;
  }

  void on_request_impl(beast_http::verb, Text method, Text target, int version, Code&) override {
    owner_.head.method = owned(method);
    owner_.head.target = owned(target);
    owner_.head.is_http_1_0 = version == 10;
  }
  void on_response_impl(int status, Text reason, int version, Code&) override {
    owner_.head.status = status;
    owner_.head.reason = owned(reason);
    owner_.head.is_http_1_0 = version == 10;
  }
  void on_field_impl(beast_http::field, Text name, Text value, Code&) override {
    (has_head_ ? owner_.trailers : owner_.head.headers).emplace_back(owned(name), owned(value));
  }
  void on_header_impl(Code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, Code&) override {}
  size_t on_body_impl(Text piece, Code&) override {
    owner_.body.append(piece.data(), piece.size());
    return piece.size();
  }
  void on_chunk_header_impl(std::uint64_t, Text, Code&) override {}
  size_t on_chunk_body_impl(std::uint64_t, Text piece, Code& code) override {
    return on_body_impl(piece, code);
  }
  void on_finish_impl(Code&) override {}

  HttpParser& owner_;
  size_t scanned_ = 0;
  bool waited_ = false;
  bool has_head_ = false;
};

HttpParser::HttpParser(Kind kind) {
  if (kind == Kind::kRequest) {
    engine_ = std::make_unique<BeastEngine<true>>(*this, false);
  } else {
    engine_ = std::make_unique<BeastEngine<false>>(*this, kind == Kind::kResponseToHead);
  }
}

HttpParser::~HttpParser() = default;

HttpParser::Progress HttpParser::parse(std::string_view& input) { return engine_->parse(input); }

bool HttpParser::finish() { return engine_->finish(); }

}  // namespace retake::replay
