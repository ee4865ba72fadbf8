#pragma once

#include "schemas/capture.h"

namespace retake {

/// Calls `visit` with each list of output lines, of Line or of std::string, in any `Capture`.
template <typename AnyCapture, typename Visit>
void for_each_output_list(AnyCapture& capture, Visit visit) {
  const auto visit_output = [&](auto& terminal, auto* streams) {
    if (terminal) {
      visit(terminal->transcript);
      visit(terminal->erased);
      visit(terminal->written);
      visit(terminal->from_stderr);
    }
    if (streams == nullptr) return;
    visit(streams->out);
    visit(streams->err);
  };
  visit_output(capture.terminal, capture.streams ? &*capture.streams : nullptr);
  for (auto& program : capture.programs)
    visit_output(program.terminal, program.streams ? &*program.streams : nullptr);
  for (auto& command : capture.commands) visit_output(command.terminal, &command.streams);
}

}  // namespace retake
