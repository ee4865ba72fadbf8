// In a cram file every indented line is a command, its continuation or output. The rest is prose.
#include "base/os/files.h"
#include "base/text.h"
#include "schemas/text/internal.h"

namespace retake {
namespace {

/// The two options of cram's own settings file that change what a test means.
Result<> read_cramrc(TextTest& test) {
  constexpr std::int64_t kWidestIndent = 64;
  test.indent = "  ";
  bool in_section = false;
  for (const std::string& line :
       split_lines(read_text_file(".cramrc", kMaxDocumentBytes).value_or(""))) {
    if (line.starts_with('[')) in_section = trim(line) == "[cram]";
    const size_t separator = line.find_first_of("=:");
    if (!in_section || separator == std::string::npos) continue;
    const std::string key = to_lower(trim(line.substr(0, separator)));
    const std::string_view value = trim(std::string_view(line).substr(separator + 1));
    if (key == "shell") test.shell = value;
    if (key != "indent") continue;
    const std::int64_t width = parse_integer(value).value_or(-1);
    if (width < 0 || width > kWidestIndent) {
      return fail(Status::kBadInput, ".cramrc: indent is a whole number up to {}", kWidestIndent);
    }
    test.indent.assign(width, ' ');
  }
  return {};
}

}  // namespace

Result<> find_cram_commands(TextTest& test) {
  RETAKE_TRY(read_cramrc(test));
  for (size_t index = 0; index < test.lines.size(); ++index) {
    std::string_view line = test.lines[index];
    if (!line.starts_with(test.indent)) continue;
    line.remove_prefix(test.indent.size());
    if (line.starts_with("$ ")) test.commands.push_back({.line = index, .prefix = test.indent});
    if (test.commands.empty()) continue;
    TextCommand& command = test.commands.back();
    if (line.starts_with("$ ") || line.starts_with("> ")) {
      command.source.append(line.substr(2)).append(line.ends_with('\n') ? "" : "\n");
    } else {
      command.output_lines.push_back(index);
    }
  }
  return {};
}

}  // namespace retake
