#pragma once

#include <span>
#include <string>
#include <vector>

#include "schemas/capture.h"

// The parts of a capture as a person reads them, for every way of showing one.

namespace retake::report {

/// A screen, the transcript, a stream, or the lines of `shell` with their output.
struct Panel {
  std::string name;
  std::vector<Line> lines;
  const Screen* screen = nullptr;  ///< Points into the capture.
  bool is_detail = false;          ///< No terminal showed it so, and a picture leaves it out.
};
/// Screens first. Text that is empty has no panel.
std::vector<Panel> panels_of(const Capture& capture);
/// The screen that each step left.
std::vector<Panel> step_panels_of(const Capture& capture);

/// Shell lines as a terminal would have shown them, each after a prompt.
std::vector<Line> session_of(std::span<const CommandCapture> commands);

struct Section {
  std::string title;
  std::vector<std::string> lines;
};
/// Requests, processes, findings and the like. An empty one is left out.
std::vector<Section> sections_of(const Capture& capture);

struct FileChange {
  std::string summary;  ///< "modified notes.txt (8 bytes)"
  const FileEffect* effect = nullptr;
};
/// Those of each command and checkpoint, then those of the whole run.
std::vector<FileChange> file_changes_of(const Capture& capture);

/// "exit 0", "killed by SIGINT", "stopped".
std::string exit_phrase(const Exit& exit);
/// "GET api.test/v1/items?page=2 (unmatched)"
std::string event_phrase(const ProtocolEvent& event);

}  // namespace retake::report
