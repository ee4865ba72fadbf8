// Output with resizes in between: byte 0xFE and the two after it give a new size.
#include "pty/emulator.h"
#include "tests/fuzz/fuzzing.h"

namespace retake::fuzz {
namespace {

pty::Emulator play(std::string_view input, size_t piece, std::string& replies) {
  pty::Emulator emulator(TerminalSize{20, 6});
  while (!input.empty()) {
    const std::string_view output = input.substr(0, input.find('\xFE'));
    for (size_t at = 0; at < output.size(); at += piece) emulator.write(output.substr(at, piece));
    replies += emulator.take_replies();
    input.remove_prefix(output.size());
    if (take_byte(input) == 0) break;
    const int columns = static_cast<int>(take_byte(input) % 40) + 1;
    emulator.resize({columns, static_cast<int>(take_byte(input) % 12) + 1});
    (void)emulator.recent_text(true);
    emulator.mark_input();
  }
  emulator.finish();
  return emulator;
}

}  // namespace

void try_input(std::string_view input) {
  std::string whole_replies;
  std::string split_replies;
  const pty::Emulator whole = play(input, input.size() + 1, whole_replies);
  const pty::Emulator split = play(input, input.size() % 3 + 1, split_replies);
  (void)whole.last_alternate_screen();
  (void)whole.find("ab");
  if (whole.truncated() || split.truncated()) return;
  require(whole.transcript() == split.transcript() &&
              whole.screen().screen == split.screen().screen && whole.state() == split.state() &&
              whole_replies == split_replies,
          "how output is split changes nothing");
}

}  // namespace retake::fuzz
