#pragma once

#include <optional>
#include <string>

#include "capture/live.h"

namespace retake::cli {

/// Follows the line that a person is typing, to tell whether it is a password.
class PasswordDetector {
 public:
  /// `first_step` is where the line's steps will start in the script.
  PasswordDetector(const capture::LiveRun& run, size_t first_step, bool typed_ahead);

  /// Whether the target has turned to reading a password since the line began, or away from that.
  bool outlived(const capture::LiveRun& run) const {
    return !typed_ahead_ && run.reads_password() != without_echo_;
  }
  /// Call it before `step` is sent. False where the step is no part of the line, and ends it.
  bool take(const Step& step);
  /// The text, after corrections, where the target kept it off the screen as a secret, where
  /// its prompt names it as one, or where the corrections made a token of it.
  std::optional<std::string> password(const capture::LiveRun& run) const;
  size_t first_step() const { return first_step_; }

 private:
  size_t first_step_;
  std::string prompt_;
  bool after_password_prompt_;
  bool without_echo_;
  bool typed_ahead_;
  bool corrected_ = false;
  std::string text_;
};

}  // namespace retake::cli
