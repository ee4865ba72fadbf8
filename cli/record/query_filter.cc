#include "cli/record/query_filter.h"

#include "base/text.h"

namespace retake::cli {

using pty::command_id;

std::string QueryFilter::pass(std::string_view output) {
  std::string shown;
  for (const char& byte : output) {
    // Past this size it is a string that retake's terminal skips, such as a picture.
    if (held_.size() <= 2 * pty::Tokenizer::kMaxString) held_ += byte;
    tokenizer_.feed({&byte, 1}, *this);
    if (!tokenizer_.at_rest()) continue;
    if (held_.size() <= pty::Tokenizer::kMaxString) shown += held_;
    held_.clear();
  }
  return shown;
}

void QueryFilter::on_control(char control) {
  if (control == '\x05' && !held_.empty()) held_.pop_back();  // ENQ asks for the answerback.
}

void QueryFilter::on_escape(std::uint32_t command) {
  if (command == command_id("Z") || command == command_id("=")) held_.clear();
}

void QueryFilter::on_csi(const pty::Csi& csi) {
  for (const std::string_view query : {"c", ">c", "=c", ">q", "n", "?n", "$p", "?$p", "?S", "x",
                                       "?m", ">m", ">n", "?u", ">u", "<u", "=u"}) {
    if (csi.command == command_id(query)) held_.clear();
  }
  const bool saves_title = csi[0] == 22 || csi[0] == 23;
  if (csi.command == command_id("t") && !saves_title) held_.clear();
}

void QueryFilter::on_string(char kind, std::string_view body, bool /*ended_by_bell*/) {
  const bool asks = body.ends_with(";?") || contains(body, ";?;");
  if (kind != ']' || asks) held_.clear();
}

}  // namespace retake::cli
