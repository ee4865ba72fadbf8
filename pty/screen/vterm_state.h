#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "pty/screen/grid.h"

struct VTerm;

namespace retake::pty {

/// libvterm's state layer. It addresses the cursor, keeps the tab stops, and turns editing
/// sequences into areas to erase and scroll. It gets only short, whole sequences whose numbers are
/// in range, which is where its versions agree and none crashes.
class VtermState {
 public:
  struct Edit {
    enum class Kind { kErase, kEraseUnprotected, kScroll };
    Kind kind = Kind::kErase;
    Rect area;
    int up = 0;
    int left = 0;
  };

  explicit VtermState(TerminalSize size);
  VtermState(const VtermState&) = delete;
  VtermState& operator=(const VtermState&) = delete;
  ~VtermState();

  void resize(TerminalSize size);
  /// Makes `frame` the margins and the origin, and puts the cursor as near to `cursor` as it
  /// allows.
  void enter(Rect frame, Position cursor);
  /// Runs a control sequence, given by its command_id. Returns where the cursor then is.
  Position run(std::uint32_t command, std::initializer_list<int> parameters);
  void set_tab_stop();
  /// Those of the last `run`.
  const std::vector<Edit>& edits() const { return edits_; }

 private:
  void queue(std::uint32_t command, std::initializer_list<int> parameters);
  void send();

  VTerm* vterm_;
  Rect frame_;
  Position cursor_;
  std::string queued_;
  std::vector<Edit> edits_;
};

}  // namespace retake::pty
