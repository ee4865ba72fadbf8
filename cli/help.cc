#include "cli/help.h"

#include "base/text.h"

namespace retake::cli {
namespace {

constexpr size_t kHelpWidth = 80;
constexpr size_t kFlagColumnWidth = 28;

/// `lead`, then `text` wrapped into a column that starts at `indent`.
std::string hanging_paragraph(std::string lead, size_t indent, std::string_view text) {
  std::string out;
  std::string line = std::move(lead);
  if (!line.empty() && line.size() + 2 > indent) out = std::exchange(line, "") + '\n';
  line.resize(indent, ' ');
  for (const auto word : split(text, ' ')) {
    if (line.size() > indent && line.size() + 1 + word.size() > kHelpWidth) {
      out += std::exchange(line, std::string(indent, ' ')) + '\n';
    }
    if (line.size() > indent) line += ' ';
    line += word;
  }
  return out + line + '\n';
}

}  // namespace

std::string usage_line(const CommandEntry& entry, const Command& command) {
  return std::string(trim(format("retake {} [FLAGS] {}", entry.name, command.usage)));
}

std::vector<std::string_view> help_paragraphs(const CommandEntry& entry, const Command& command) {
  auto paragraphs = split(command.description, '\n');
  std::erase(paragraphs, "");
  return paragraphs.empty() ? std::vector{entry.summary} : paragraphs;
}

std::string flag_explanation(const Flag& flag) {
  std::string text = flag.help;
  if (!flag.choices.empty()) text += format(" ({})", join(flag.choices, ", "));
  if (flag.repeatable) text += "; repeatable";
  return text;
}

std::string general_help() {
  std::string out = format("retake: {}\n\nUsage: retake COMMAND [FLAGS] ...\n\n", kTagline);
  out += "Commands:\n";
  for (const auto* entry : all_commands()) {
    out += hanging_paragraph(format("  {}", entry->name), 15, entry->summary);
  }
  out += "\nExit status:\n";
  int status = 0;
  for (const auto meaning : kStatusMeanings) {
    out += hanging_paragraph(format("  {}", status++), 5, meaning);
  }
  return out +
         "\n'retake COMMAND --help' lists a command's flags, and 'retake --version' gives the\n"
         "version. To make a first test: retake record -- PROGRAM\n";
}

std::string command_help(const CommandEntry& entry, const Command& command) {
  std::string out = format("Usage: {}\n\n", usage_line(entry, command));
  for (const auto paragraph : help_paragraphs(entry, command)) {
    out += hanging_paragraph("", 0, paragraph) + '\n';
  }
  out += "Flags:\n";
  for (const auto& flag : command.flags) {
    std::string lead = flag.letter != 0 ? format("  -{}, ", flag.letter) : "      ";
    lead += trim(flag.name + " " + flag.value);
    out += hanging_paragraph(std::move(lead), kFlagColumnWidth, flag_explanation(flag));
  }
  return out;
}

}  // namespace retake::cli
