#include "schemas/line_order.h"

#include <algorithm>

#include "schemas/capture_file.h"
#include "schemas/names.h"

namespace retake {
namespace {

template <typename Visit>
void visit_line_lists(Capture& capture, Visit visit) {
  const auto visit_output = [&](std::optional<TerminalCapture>& terminal, Streams* streams) {
    if (terminal) {
      visit(terminal->transcript);
      visit(terminal->erased);
      visit(terminal->written);
    }
    if (streams == nullptr) return;
    visit(streams->out);
    visit(streams->err);
  };
  visit_output(capture.terminal, capture.streams ? &*capture.streams : nullptr);
  for (ProgramCapture& program : capture.programs) {
    visit_output(program.terminal, program.streams ? &*program.streams : nullptr);
  }
  for (CommandCapture& command : capture.commands) visit_output(command.terminal, &command.streams);
}

struct OutputLineOrder {
  bool operator()(const std::string& a, const std::string& b) const { return a < b; }
  bool operator()(const Line& a, const Line& b) const {
    return a.text != b.text ? a.text < b.text : styles_text(a) < styles_text(b);
  }
};

}  // namespace

std::string_view unordered_name_of(Dimension dimension) {
  return dimension == Dimension::kTerminal ? "lines" : name_of(dimension);
}

bool has_unordered_lines(const Normalization& settings) {
  return std::count(settings.unordered.begin(), settings.unordered.end(), Dimension::kTerminal) > 0;
}

void sort_output_lines(Capture& capture) {
  visit_line_lists(capture, []<typename Text>(std::vector<Text>& lines) {
    // An empty last line stands for the final newline.
    const bool has_newline = !lines.empty() && lines.back() == Text();
    std::sort(lines.begin(), lines.end() - (has_newline ? 1 : 0), OutputLineOrder());
  });
}

void drop_output_lines(Capture& capture) {
  visit_line_lists(capture, [](auto& lines) { lines.clear(); });
}

}  // namespace retake
