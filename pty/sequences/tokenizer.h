#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace retake::pty {

/// A byte that is not UTF-8 is handed on as this plus its value.
inline constexpr char32_t kStrayByte = 0x110000;

/// One number for a control sequence's private marker, intermediate and final byte, written in
/// that order: "m", "?h", "?$p".
constexpr std::uint32_t command_id(std::string_view bytes) {
  std::uint32_t id = 0;
  for (const char byte : bytes) id = id << 8 | static_cast<unsigned char>(byte);
  return id;
}

/// A control sequence. Parameters past the limit are dropped, and values stop growing at theirs.
struct Csi {
  static constexpr int kMaxParameters = 256;
  static constexpr int kMaxValue = 65535;
  struct Parameter {
    int value = 0;
    bool after_colon = false;
  };

  std::uint32_t command = 0;
  int size = 0;
  std::array<Parameter, kMaxParameters> parameters;

  /// 0 where it is missing.
  int operator[](int index) const { return index < size ? parameters[index].value : 0; }
  /// 1 where it is missing or 0.
  int count(int index = 0) const { return (*this)[index] == 0 ? 1 : (*this)[index]; }
};

class TokenSink {
 public:
  virtual ~TokenSink() = default;
  /// Printable ASCII. Only these tokens show where the input was split.
  virtual void on_ascii(std::string_view text) = 0;
  virtual void on_character(char32_t code) = 0;
  virtual void on_control(char control) = 0;
  /// The command_id of what follows ESC.
  virtual void on_escape(std::uint32_t command) = 0;
  virtual void on_csi(const Csi& csi) = 0;
  /// `kind` is the byte after ESC: ']' for OSC, 'P' for DCS.
  virtual void on_string(char kind, std::string_view body, bool ended_by_bell) = 0;
  virtual void on_skipped_string() {}
};

/// Cuts terminal output into whole characters and sequences, in bounded memory.
class Tokenizer {
 public:
  /// A longer control string is skipped.
  static constexpr size_t kMaxString = size_t{16} << 20;

  void feed(std::string_view bytes, TokenSink& sink);
  /// Hands on the bytes of an unfinished character.
  void flush(TokenSink& sink);
  /// Between tokens.
  bool at_rest() const { return state_ == State::kGround && partial_.empty(); }

 private:
  enum class State { kGround, kEscape, kCsi, kString, kStringEscape };

  void take(unsigned char byte, TokenSink& sink);
  void take_non_ascii(unsigned char byte, TokenSink& sink);
  void take_in_escape(char byte, TokenSink& sink);
  void take_in_csi(char byte, TokenSink& sink);
  void take_in_string(char byte, TokenSink& sink);
  void add_to_command(char byte);
  void end_string(bool by_bell, TokenSink& sink);
  void begin(State state);

  State state_ = State::kGround;
  bool malformed_ = false;
  bool parameters_closed_ = false;
  bool parameters_full_ = false;
  char string_kind_ = 0;
  std::string partial_;
  std::string string_;
  Csi csi_;
};

}  // namespace retake::pty
