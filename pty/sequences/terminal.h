#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pty/history/erased_text.h"
#include "pty/history/requests.h"
#include "pty/history/written_line.h"
#include "pty/modes.h"
#include "pty/recording.h"
#include "pty/screen/screen_pair.h"
#include "pty/screen/vterm_state.h"
#include "pty/sequences/tokenizer.h"

namespace retake {
struct TerminalSettings;
}

namespace retake::pty {

/// Gives tokens their meaning, as xterm does. Its parts are in terminal.cc (text and controls),
/// terminal_editing.cc (cursor and screen), terminal_modes.cc and terminal_queries.cc.
class Terminal final : public TokenSink {
 public:
  Terminal(const TerminalSettings& settings, Recording recording);

  void write(std::string_view bytes, Origin origin);
  void finish();
  void resize(TerminalSize size);
  std::string take_replies();

  ScreenPair& screens() { return screens_; }
  const Modes& modes() const { return settings_.modes; }
  bool cursor_visible() const { return settings_.cursor_visible; }
  bool in_synchronized_update() const { return settings_.synchronized; }
  std::vector<std::string> state() const;
  ErasedText& erased() { return erased_; }
  const Requests& requests() const { return requests_; }
  const std::string& drawn() const { return drawn_; }
  bool has_stderr_on_alternate() const { return has_stderr_on_alternate_; }
  bool skipped_a_string() const { return skipped_a_string_; }

 private:
  struct Charsets {
    std::array<char, 4> designated = {'B', 'B', 'B', 'B'};
    int shifted = 0;
    int single_shift = 0;
  };
  struct SavedCursor {
    Position position;
    Style pen;
    Charsets charsets;
    bool origin = false;
  };
  /// What a full reset forgets.
  struct Settings {
    Modes modes;
    Charsets charsets;
    bool origin = false;
    bool side_margins = false;
    bool reverse_wrap = false;
    bool reverse_video = false;
    bool allow_column_switch = false;
    bool cursor_visible = true;
    bool cursor_blinks = false;
    bool synchronized = false;
    int cursor_shape = 0;
    std::array<SavedCursor, 2> saved;  ///< For each screen, as are the kitty flags.
    std::array<std::vector<unsigned>, 2> kitty_stacks;
    std::map<int, bool> saved_modes;
    std::map<int, std::uint32_t>
        colors;  ///< Changed ones, by index or kDynamicColor plus OSC code.
  };
  static constexpr int kDynamicColor = 1000;

  void on_ascii(std::string_view text) override;
  void on_character(char32_t code) override;
  void on_control(char control) override;
  void on_escape(std::uint32_t command) override;
  void on_csi(const Csi& csi) override;
  void on_string(char kind, std::string_view body, bool ended_by_bell) override;
  void on_skipped_string() override { skipped_a_string_ = true; }
  void begin_command();
  void note_text(std::string_view text);
  void note_move(Position from);
  void note_line_end();
  bool run_cursor_escape(std::uint32_t command);
  void run_osc(std::string_view body, std::string_view terminator);

  // Each `run_` function that returns bool says whether the sequence was one of its own.
  bool run_motion(const Csi& csi);
  bool run_edit(const Csi& csi);
  void keep_before_erasing(int which);
  VtermState& vterm(Rect frame, Position cursor);
  Rect origin_frame() const;
  Rect motion_frame() const;
  void home();
  void move_back(int count);
  void tab(std::uint32_t command, int count);
  void edit(Rect frame, Position from, std::uint32_t command, int parameter);
  void edit_rows(std::uint32_t command, int count);
  void edit_columns(Rect frame, int column, std::uint32_t command, int count);
  void step_sideways(int direction);
  void set_margins(int first, int last, bool sides);
  void save_cursor();
  void restore_cursor();

  bool run_setting(const Csi& csi);
  bool* private_flag(int mode);
  std::optional<bool> private_mode(int mode);
  void set_private_mode(int mode, bool on);
  void note_mode(int mode);
  void switch_screen(int mode, bool alternate);
  bool* ansi_flag(int mode);
  void change_kitty_flags(const Csi& csi);
  void update_screen_modes();
  void soft_reset();
  void full_reset();

  void run_query(const Csi& csi);
  void reply(std::string_view text);
  void report_status(const Csi& csi);
  void run_window_operation(const Csi& csi);
  void report_setting(std::string_view name);
  void report_capabilities(std::string_view names);
  std::uint32_t color(int key) const;
  void set_or_report_color(int key, std::string_view value, std::string_view terminator);

  Tokenizer tokenizer_;
  ScreenPair screens_;
  std::unique_ptr<VtermState> vterm_;  ///< Made when first needed: plain output never does.
  Settings settings_;
  char32_t last_printed_ = 0;
  std::string replies_;
  std::string title_;
  std::vector<std::string> saved_titles_;
  std::string term_;
  std::uint32_t foreground_;
  std::uint32_t background_;

  WrittenLine written_;
  ErasedText erased_;
  Requests requests_;
  bool keeps_drawn_;
  std::string drawn_;
  bool sent_home_ = false;  ///< Nothing was printed since the cursor was sent to the first cell.
  bool has_stderr_on_alternate_ = false;
  bool skipped_a_string_ = false;
};

}  // namespace retake::pty
