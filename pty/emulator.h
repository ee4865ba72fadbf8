#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pty/modes.h"
#include "pty/recording.h"
#include "pty/style.h"
#include "schemas/line.h"

namespace retake {
struct TerminalSettings;
}

namespace retake::pty {

class Terminal;

/// Text to search, with wrapped rows joined and "\n" between lines. Blanks that were written, or
/// that lie before the cursor, are kept, so that a prompt such as "Name: " is found.
struct RecentText {
  std::string text;
  std::vector<bool> echoed;  ///< For each byte, whether it is the kernel's echo of typed input.
};

/// An xterm without a window. Nothing in it depends on how the output was split into writes.
class Emulator {
 public:
  explicit Emulator(const TerminalSettings& settings, Recording recording = {});
  explicit Emulator(TerminalSize size);
  Emulator(Emulator&& other) noexcept;
  Emulator& operator=(Emulator&& other) noexcept;
  ~Emulator();

  void write(std::string_view bytes, Origin origin = Origin::kOutput);
  /// At the end of the output: shows the bytes of a character that was never completed.
  void finish();
  /// Answers to the target's queries, to be written to it.
  std::string take_replies();
  void resize(TerminalSize size);

  /// Erases those cells of the screen. It is for the end: the saved cursor is lost.
  void blank(const Rectangle& cells);

  TerminalSize size() const;
  Position cursor() const;
  bool cursor_visible() const;
  const Modes& modes() const;
  bool in_synchronized_update() const;

  /// A row that wraps keeps its trailing blanks, since they are inside its line.
  RawScreen screen() const;
  /// The screen with no trailing blanks on any row.
  Screen visible_screen() const;
  /// As it was when last left, or as it is now. Nothing where it was never entered.
  std::optional<RawScreen> last_alternate_screen() const;
  /// The main screen with its scrollback, down to the cursor or the last text.
  std::vector<Line> transcript() const;
  /// The same as one Line. `from_stderr` gets the spans of its text that had Origin::kStderr.
  Line joined_transcript(std::vector<StyleSpan>* from_stderr = nullptr) const;
  bool has_stderr_on_alternate_screen() const;
  /// The transcript's lines that do not show all that was written.
  std::vector<WrittenText> written() const;
  /// The lines that clears took, without those that `transcript` or a screen marked as seen shows.
  std::vector<Line> erased(const Line& transcript, bool with_alternate = true) const;
  /// Marks the screen or, with `alternate`, that one as it was last left.
  void mark_seen(bool alternate = false);
  /// Such as "bell" and "clipboard: x".
  std::vector<std::string> requests() const;
  /// With Recording::all_drawn, all text in the order of its printing, with "\n" at each jump.
  const std::string& drawn() const;
  /// What is unlike a fresh terminal, such as "cursor hidden" and "title: x".
  std::vector<std::string> state() const;
  /// Escape sequences made far more text or styles than bytes were written, and some were dropped.
  bool truncated() const;

  /// Notes that input is sent now, for `recent_text`.
  void mark_input();
  /// The screen, after what has scrolled off since `mark_input` where `with_scrolled` is set.
  RecentText recent_text(bool with_scrolled) const;
  /// Drops all but the last `keep_bytes` or so of what has scrolled off from `recent_text`, once
  /// that has been searched, so that a long wait costs no more for each read than a short one.
  void forget_scrolled(size_t keep_bytes);
  /// The first cell of the first place where the screen shows `text`.
  std::optional<Position> find(std::string_view text) const;

 private:
  std::unique_ptr<Terminal> terminal_;
};

/// "0.1" or "0.3.3": the libvterm that this was built with.
std::string vterm_version();

}  // namespace retake::pty
