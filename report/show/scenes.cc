#include "report/show/scenes.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "pty/emulator.h"
#include "report/sections.h"
#include "report/show/formats.h"
#include "report/timeline.h"

namespace retake::report {
namespace {

constexpr size_t kMostScenes = 600;

bool is_blank_screen(const Screen& screen) {
  return std::all_of(screen.lines.begin(), screen.lines.end(),
                     [](const Line& line) { return line.text.empty(); });
}

void add_scene(Screen screen, std::string name, std::vector<Screen>& scenes) {
  if (is_blank_screen(screen)) return;
  if (!scenes.empty() && scenes.back().lines == screen.lines &&
      scenes.back().cursor == screen.cursor) {
    return;
  }
  screen.name = std::move(name);
  scenes.push_back(std::move(screen));
}

/// Shell lines have no terminal, so they are drawn on one: each command, and then its output.
std::vector<Screen> scenes_of_commands(const Capture& capture) {
  pty::Emulator terminal(capture.evidence ? capture.evidence->terminal_size : TerminalSize());
  std::vector<Screen> scenes;
  const auto draw = [&](std::vector<Line> lines) {
    terminal.write(replace_all(panel_text({"", std::move(lines)}, true), "\n", "\r\n"));
    add_scene(terminal.visible_screen(), "shell", scenes);
  };
  for (const CommandCapture& command : capture.commands) {
    if (scenes.size() >= kMostScenes) break;
    const std::vector<Line> session = session_of({&command, 1});
    const auto output = session.begin() + std::ssize(split_lines(trim(command.command)));
    draw({session.begin(), output});
    draw({output, session.end()});
  }
  return scenes;
}

}  // namespace

Scenes scenes_of(const Capture& capture) {
  constexpr size_t kMostPicturesWithoutSteps = 60;
  constexpr int kPictureMs = 200;
  if (!capture.terminal && capture.programs.empty() && !capture.commands.empty())
    return {scenes_of_commands(capture)};
  std::vector<Screen> of_steps;
  std::vector<Screen> pictures;
  std::map<std::string, Screen> shown;
  play_run(capture, {kMostPicturesWithoutSteps, kMostScenes}, [&](const Moment& moment) {
    if (moment.screen != nullptr) {
      shown[moment.program] = *moment.screen;
      if (of_steps.empty()) add_scene(*moment.screen, moment.program, pictures);
    }
    if (moment.mark && moment.mark->kind != Mark::Kind::kRequest)
      add_scene(shown[moment.program], moment.mark->text, of_steps);
  });
  if (of_steps.size() < 2 && pictures.size() > of_steps.size()) return {pictures, kPictureMs};
  return {of_steps};
}

}  // namespace retake::report
