#include "capture/programs/observe_output.h"

#include "capture/screen_shots.h"
#include "capture/tracing/tracing.h"
#include "schemas/names.h"

namespace retake::capture {

void observe_output(Program& program, bool stopped, const RunHost& host, const OutputLog& log,
                    ObservedOutput& output) {
  ProgramIo& io = *program.io;
  io.close();
  if (log.truncated()) output.cut_by = "output_bytes";
  output.screens = std::move(program.snapshots);
  if (io.terminal() == nullptr) return io.move_output_to(output.out, output.err);
  pty::Emulator& view = io.views().front();
  output.on_terminal = true;
  const bool keeps_steps = host.options.capture_version != 1;
  if (!log.truncated() && (view.truncated() || (keeps_steps && program.step_screens.truncated())))
    output.cut_by = kLimitOfTerminal;
  output.state = io.terminal()->line_state().changes();
  for (std::string& change : view.state()) output.state.push_back(std::move(change));
  if (auto last = stopped ? view.screen() : view.last_alternate_screen()) {
    view.mark_seen(!stopped);
    last->screen.name = "final";
    output.screens.push_back({std::move(*last), io.mask()});
  }
  // The transcript ends with the screen.
  if (!io.mask().empty() && !shows_secret(view.screen(), host.normalizer())) {
    for (const Rectangle& cells : io.mask()) view.blank(cells);
  }
  output.transcript = view.joined_transcript(&output.from_stderr);
  output.has_stderr_on_alternate_screen = view.has_stderr_on_alternate_screen();
  output.drawn = view.drawn();
  if (!keeps_steps) return;
  output.step_screens = program.step_screens.take();
  // How far a worker has got when a full-screen program draws a frame is a race.
  const bool has_racing_frames = host.tracing() != nullptr && host.tracing()->saw_threads();
  output.erased = view.erased(output.transcript, !has_racing_frames);
  output.written = view.written();
  output.requests = view.requests();
}

}  // namespace retake::capture
