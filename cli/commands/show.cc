#include <unistd.h>

#include <algorithm>

#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "pty/playback.h"
#include "report/html/html_report.h"
#include "report/show/formats.h"
#include "schemas/capture_file.h"

namespace retake::cli {
namespace {

std::string format_to_show(const Arguments& arguments) {
  if (arguments.has("--format")) return arguments.value("--format");
  const std::string path = to_lower(arguments.value("--output"));
  if (path.ends_with(".html") || path.ends_with(".htm")) return "html";
  if (path.ends_with(".svg")) return "svg";
  if (path.ends_with(".cast")) return "asciicast";
  return arguments.has("--animate") ? "svg" : "text";
}

Result<report::Panel> panel_to_show(const Capture& capture, const std::string& name) {
  std::vector<std::string> names;
  for (report::Panel& panel : report::panels_of(capture)) {
    if (panel.name == name) return std::move(panel);
    names.push_back(panel.name);
  }
  for (report::Panel& panel : report::step_panels_of(capture)) {
    if (panel.name == name) return std::move(panel);
  }
  return fail(Status::kBadInput, "the capture has no screen \"{}\"; it has {}", name,
              names.empty() ? "no output" : join(names, ", "));
}

/// A transcript is left out where a screen already has all of it.
std::vector<report::Panel> panels_to_draw(const Capture& capture) {
  std::vector<report::Panel> panels = report::panels_of(capture);
  std::erase_if(panels, [](const report::Panel& panel) { return panel.is_detail; });
  if (panels.empty()) return {{"no output"}};
  const std::vector<Line>& text = panels.back().lines;
  const auto repeats_text = [&](const report::Panel& panel) {
    return std::search(panel.lines.begin(), panel.lines.end(), text.begin(), text.end()) !=
           panel.lines.end();
  };
  if (panels.back().screen == nullptr &&
      std::any_of(panels.begin(), panels.end() - 1, repeats_text) && capture.terminal) {
    panels.pop_back();
  }
  return panels;
}

Result<std::string> shown_capture(const Capture& capture, const Arguments& arguments) {
  const std::string kind = format_to_show(arguments);
  const std::string& path = arguments.operands[0];
  const bool color = !arguments.has("--output") && use_color(STDOUT_FILENO);
  const int columns =
      capture.evidence ? capture.evidence->terminal_size.columns : TerminalSize{}.columns;
  if (arguments.has("--animate")) {
    if (kind != "svg" || arguments.has("--screen"))
      return fail(Status::kBadInput, "--animate makes an SVG of the whole run, without --screen");
    auto svg = report::animated_svg(capture);
    if (!svg) return fail(Status::kBadInput, "{}: {}", path, svg.error().message);
    return svg;
  }
  if (arguments.has("--screen")) {
    if (kind != "text" && kind != "svg") {
      return fail(Status::kBadInput, "--screen works with --format text and svg, not {}", kind);
    }
    RETAKE_ASSIGN(const report::Panel panel, panel_to_show(capture, arguments.value("--screen")));
    return kind == "svg" ? report::panels_svg({panel}, columns) : report::panel_text(panel, color);
  }
  if (kind == "text") return report::capture_text(capture, color);
  if (kind == "svg") return report::panels_svg(panels_to_draw(capture), columns);
  if (kind == "html") return report::html_capture(capture, std::string(base_name(path)));
  if (!capture.evidence) {
    return fail(Status::kBadInput,
                "{} is a baseline, which has no frames for --format {}; get a whole capture with "
                "`retake run SCENARIO -o FILE`",
                path, kind);
  }
  if (kind == "asciicast") return report::asciicast(*capture.evidence);
  return write_rea_v2(capture);
}

Result<Status> run_show(const Arguments& arguments) {
  const std::string& output = arguments.value("--output");
  RETAKE_TRY(check_output_path(output));
  if (arguments.value("--format") == "git" && !arguments.has("--screen") &&
      !arguments.has("--animate")) {
    RETAKE_ASSIGN(const std::string stored, read_text_file(arguments.operands[0]));
    RETAKE_TRY(write_output(output, report::git_text(stored)));
    return Status::kPassed;
  }
  RETAKE_ASSIGN(Capture capture, read_capture(arguments.operands[0]));
  pty::draw_missing_terminal(capture);
  RETAKE_ASSIGN(const std::string shown, shown_capture(capture, arguments));
  RETAKE_TRY(write_output(output, shown));
  return Status::kPassed;
}

Command describe_show() {
  return {.usage = "CAPTURE",
          .description =
              "Shows a capture or a baseline as text, as a web page with a player, as a picture, "
              "or as a recording that asciinema plays. The formats asciicast and rea-v2 need a "
              "whole capture, from `retake run`. The format git is for `git diff`.",
          .least_operands = 1,
          .most_operands = 1,
          .flags = {{.name = "--format",
                     .value = "FORMAT",
                     .help = "By default text, or what the ending of FILE says",
                     .choices = {"text", "git", "html", "svg", "asciicast", "rea-v2"}},
                    {"--output", "FILE", "Write to FILE in place of standard output", 'o'},
                    {"--screen", "NAME",
                     "Only this snapshot, or final, transcript, stdout, stderr or shell"},
                    {"--animate", "", "Make the SVG play the run, one step a second"}},
          .run = run_show};
}

const CommandEntry kShowEntry("show", "Show a capture as text, HTML, SVG or asciicast",
                              describe_show);

}  // namespace
}  // namespace retake::cli
