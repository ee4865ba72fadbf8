#include "pty/sequences/tokenizer.h"

#include <algorithm>

#include "base/utf8.h"

namespace retake::pty {
namespace {

constexpr char kEscapeByte = '\x1b';
constexpr char kDeleteByte = '\x7f';

bool cancels_sequence(char byte) { return byte == '\x18' || byte == '\x1a'; }
bool is_plain_ascii(char byte) { return static_cast<unsigned char>(byte - ' ') < 0x5F; }
size_t length_from_lead(unsigned char lead) { return lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2; }

}  // namespace

void Tokenizer::feed(std::string_view bytes, TokenSink& sink) {
  const char* at = bytes.data();
  const char* const end = at + bytes.size();
  while (at != end) {
    if (at_rest() && is_plain_ascii(*at)) {
      const char* const start = at;
      while (at != end && is_plain_ascii(*at)) ++at;
      sink.on_ascii({start, static_cast<size_t>(at - start)});
    } else if (at_rest() && (*at == '\r' || *at == '\n')) {
      sink.on_control(*at++);
    } else {
      take(*at++, sink);
    }
  }
}

void Tokenizer::flush(TokenSink& sink) {
  for (const unsigned char byte : partial_) sink.on_character(kStrayByte + byte);
  partial_.clear();
}

void Tokenizer::take(unsigned char byte, TokenSink& sink) {
  const char ascii = static_cast<char>(byte);
  if (state_ == State::kString) return take_in_string(ascii, sink);
  if (state_ == State::kStringEscape) {
    if (ascii == '\\') return end_string(false, sink);
    begin(State::kEscape);
  }
  if (byte >= 0x80) return take_non_ascii(byte, sink);
  if (!partial_.empty()) flush(sink);

  if (ascii == kEscapeByte) return begin(State::kEscape);
  if (state_ == State::kGround && !is_plain_ascii(ascii)) return sink.on_control(ascii);
  if (cancels_sequence(ascii)) return begin(State::kGround);
  if (ascii == kDeleteByte) return;
  if (byte < ' ') return sink.on_control(ascii);
  if (state_ == State::kEscape) return take_in_escape(ascii, sink);
  if (state_ == State::kCsi) return take_in_csi(ascii, sink);
  sink.on_ascii({&ascii, 1});
}

void Tokenizer::take_non_ascii(unsigned char byte, TokenSink& sink) {
  state_ = State::kGround;
  const bool continues = byte < 0xC0;
  if (!continues) flush(sink);
  partial_ += static_cast<char>(byte);
  const unsigned char lead = partial_.front();
  if (lead < 0xC2 || lead > 0xF4) return flush(sink);
  if (partial_.size() < length_from_lead(lead)) return;

  const Utf8Char decoded = decode_utf8(partial_);
  if (!decoded.valid) return flush(sink);
  partial_.clear();
  // C1 controls too are only characters: in binary output one would open a string that swallows
  // the rest.
  sink.on_character(decoded.code);
}

void Tokenizer::begin(State state) {
  state_ = state;
  malformed_ = parameters_closed_ = parameters_full_ = false;
  csi_.command = 0;
  csi_.size = 0;
}

void Tokenizer::add_to_command(char byte) {
  if (csi_.command > 0xFFFF) malformed_ = true;
  csi_.command = csi_.command << 8 | static_cast<unsigned char>(byte);
}

void Tokenizer::take_in_escape(char byte, TokenSink& sink) {
  if (csi_.command == 0) {
    if (byte == '[') return begin(State::kCsi);
    if (byte == ']' || byte == 'P' || byte == 'X' || byte == '^' || byte == '_') {
      string_kind_ = byte;
      string_.clear();
      return begin(State::kString);
    }
  }
  add_to_command(byte);
  if (byte < '0') return;
  state_ = State::kGround;
  if (!malformed_) sink.on_escape(csi_.command);
}

void Tokenizer::take_in_csi(char byte, TokenSink& sink) {
  if (byte >= '@') {
    add_to_command(byte);
    state_ = State::kGround;
    if (!malformed_) sink.on_csi(csi_);
  } else if (byte < '0') {
    parameters_closed_ = true;
    add_to_command(byte);
  } else if (byte > ';') {
    if (csi_.size > 0 || csi_.command != 0) malformed_ = true;
    add_to_command(byte);
  } else if (parameters_closed_) {
    malformed_ = true;
  } else if (!parameters_full_) {
    if (csi_.size == 0) csi_.parameters[csi_.size++] = {};
    if (byte <= '9') {
      int& value = csi_.parameters[csi_.size - 1].value;
      value = std::min(value * 10 + (byte - '0'), Csi::kMaxValue);
    } else if (csi_.size < Csi::kMaxParameters) {
      csi_.parameters[csi_.size++] = {.after_colon = byte == ':'};
    } else {
      parameters_full_ = true;
    }
  }
}

void Tokenizer::take_in_string(char byte, TokenSink& sink) {
  if (byte == kEscapeByte) {
    state_ = State::kStringEscape;
  } else if (cancels_sequence(byte)) {
    state_ = State::kGround;
  } else if (byte == '\a' && string_kind_ == ']') {
    end_string(true, sink);
  } else if (string_.size() == kMaxString) {
    malformed_ = true;
  } else if (static_cast<unsigned char>(byte) >= ' ') {
    string_ += byte;
  }
}

void Tokenizer::end_string(bool by_bell, TokenSink& sink) {
  state_ = State::kGround;
  if (malformed_) return sink.on_skipped_string();
  sink.on_string(string_kind_, string_, by_bell);
}

}  // namespace retake::pty
