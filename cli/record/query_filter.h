#pragma once

#include <string>
#include <string_view>

#include "pty/sequences/tokenizer.h"

namespace retake::cli {

/// Keeps from a person's terminal the target's queries and its changes to how keys are sent.
/// retake's own terminal handles those, so that the target meets the same one in every replay.
class QueryFilter final : private pty::TokenSink {
 public:
  /// What may be shown now. An unfinished sequence is held back.
  std::string pass(std::string_view output);

 private:
  void on_ascii(std::string_view /*text*/) override {}
  void on_character(char32_t /*code*/) override {}
  void on_control(char control) override;
  void on_escape(std::uint32_t command) override;
  void on_csi(const pty::Csi& csi) override;
  void on_string(char kind, std::string_view body, bool ended_by_bell) override;

  pty::Tokenizer tokenizer_;
  std::string held_;
};

}  // namespace retake::cli
