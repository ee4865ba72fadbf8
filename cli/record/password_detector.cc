#include "cli/record/password_detector.h"

#include <algorithm>

#include "base/text.h"
#include "cli/record/input_decoder.h"
#include "normalize/normalizer.h"
#include "pty/emulator.h"

namespace retake::cli {
namespace {

std::string cursor_row_text(const capture::LiveRun& run) {
  return run.emulator()->visible_screen().lines[run.emulator()->cursor().row].text;
}

/// A full-screen program is left out: in an editor the word is as likely to be in the document.
bool asks_for_password(const capture::LiveRun& run) {
  if (run.emulator()->modes().alternate_screen) return false;
  const std::string row = to_lower(cursor_row_text(run));
  const auto words = {"password", "passphrase", "passcode", "secret", "token", "api key", "pin:"};
  return std::any_of(words.begin(), words.end(), [&](auto word) { return contains(row, word); });
}

bool shows_mask_for(std::string_view row, std::string_view text) {
  const auto is_lead_byte = [](char byte) { return (byte & 0xC0) != 0x80; };
  const auto characters = std::count_if(text.begin(), text.end(), is_lead_byte);
  for (const std::string_view mark : {"*", "•", "●"}) {
    std::string mask;
    for (auto left = characters; left > 0; --left) mask += mark;
    if (characters >= 4 && contains(row, mask) && !contains(row, mask.append(mark))) return true;
  }
  return false;
}

bool holds_token(const std::string& text) {
  const auto normalizer = normalize::Normalizer::create({});
  return normalizer && normalizer->secrets_only(text) != text;
}

}  // namespace

PasswordDetector::PasswordDetector(const capture::LiveRun& run, size_t first_step, bool typed_ahead)
    : first_step_(first_step),
      prompt_(run.emulator()->modes().alternate_screen ? "" : cursor_row_text(run)),
      after_password_prompt_(asks_for_password(run)),
      without_echo_(run.reads_password()),
      typed_ahead_(typed_ahead) {}

bool PasswordDetector::take(const Step& step) {
  const Key key = pressed_key(step);
  if (types_text(step)) {
    text_ += step.value.text();
  } else if (key == Key{"Backspace"} || key == Key{.name = "h", .ctrl = true}) {
    while (!text_.empty() && (text_.back() & 0xC0) == 0x80) text_.pop_back();
    if (!text_.empty()) text_.pop_back();
    corrected_ = true;
  } else if (key == Key{.name = "u", .ctrl = true}) {
    text_.clear();
  } else {
    return false;
  }
  return true;
}

std::optional<std::string> PasswordDetector::password(const capture::LiveRun& run) const {
  // A line that was typed ahead is a password too, if that is what the target then asked for.
  if (without_echo_ || (typed_ahead_ && run.reads_password())) return text_;
  // Its steps would hold the token in pieces, none of which has the shape of one.
  if (corrected_ && holds_token(text_)) return text_;
  // What is shown after `API key:` is a secret all the same.
  if (!holds_token(prompt_) && !holds_token(text_) && holds_token(prompt_ + " " + text_))
    return text_;
  if (contains(run.emulator()->recent_text(false).text, trim(text_))) return std::nullopt;
  if (after_password_prompt_ || shows_mask_for(cursor_row_text(run), text_)) return text_;
  return std::nullopt;
}

}  // namespace retake::cli
