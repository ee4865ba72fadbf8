// cram writes the file again around the output, and passes where each line fits its old one.
#include <algorithm>
#include <map>

#include "base/text.h"
#include "compare/text_outcome.h"
#include "compare/written_lines.h"

namespace retake::compare {
namespace {

constexpr int kCramSkipStatus = 80;

std::string without_newline(std::string_view line) {
  return std::string(line.ends_with('\n') ? line.substr(0, line.size() - 1) : line);
}

class CramJudge {
 public:
  explicit CramJudge(const TextTest& test) : test_(test) {
    for (const std::string& line : test.lines) old_.push_back(without_newline(line));
    // A section runs from a command to the next, and a continuation stays with its command's line.
    Section* current = &sections_[kPreamble];
    Section* previous = current;
    for (size_t index = 0; index < old_.size(); ++index) {
      const std::string& line = old_[index];
      if (line.starts_with(test.indent + "$ ")) {
        current->rest.push_back(line);
        previous = std::exchange(current, &sections_[index]);
      } else if (line.starts_with(test.indent + "> ")) {
        previous->rest.push_back(line);
      } else {
        (line.starts_with(test.indent) ? current->output : current->rest).push_back(line);
      }
    }
  }

  TextOutcome judge(std::string_view output) {
    const std::string marker = test_.marker();
    // cram drops the last byte, and takes a CR for a line's end too.
    output.remove_suffix(output.empty() ? 0 : 1);
    while (!output.empty()) {
      size_t end = std::min(output.find_first_of("\r\n"), output.size() - 1);
      if (output.substr(end, 2) == "\r\n") ++end;
      const std::string_view line = output.substr(0, end + 1);
      output.remove_prefix(line.size());
      const size_t at = std::min(line.find(marker), line.size());
      const auto words = split(trim(line.substr(at)), ' ');
      const auto next = words.size() == 3 ? parse_integer(words[1]) : std::nullopt;
      const auto status = next ? parse_integer(words[2]) : std::nullopt;
      add_output(status ? line.substr(0, at) : line);
      if (!status) continue;
      if (*status != 0) pending_.push_back(format("{}[{}]", test_.indent, *status));
      close_section();
      current_ = static_cast<size_t>(*next);
    }
    close_section();
    TextOutcome outcome{.matches =
                            std::equal(old_.begin(), old_.end(), new_.begin(), new_.end(),
                                       [](const std::string& written, const std::string& actual) {
                                         return written == actual || matcher_for(written)(actual);
                                       })};
    outcome.updated = std::move(updated_);
    if (!sections_.empty())
      outcome.not_run = sections_.begin()->first == kPreamble ? 0 : sections_.begin()->first;
    return outcome;
  }

 private:
  static constexpr size_t kPreamble = SIZE_MAX;

  struct Section {
    std::vector<std::string> output;
    std::vector<std::string> rest;  ///< Prose, and then the next command.
  };

  void add_output(std::string_view bytes) {
    if (bytes.empty()) return;
    const std::string line = without_newline(bytes) + (bytes.ends_with('\n') ? "" : " (no-eol)");
    const bool is_plain =
        std::all_of(line.begin(), line.end(), [](unsigned char c) { return c >= ' ' && c < 0x7F; });
    pending_.push_back(test_.indent + (is_plain ? line : escaped_line(line, true)));
  }

  /// Written as it is, such a line would run next time.
  std::string as_written(const std::string& line) const {
    const std::string text = line.substr(test_.indent.size());
    if (!text.starts_with("$ ") && !text.starts_with("> ")) return line;
    const std::string escaped = text.ends_with(" (esc)") ? text : escaped_line(text, true);
    return format("{}\\x{:02x}{}", test_.indent, static_cast<int>(text[0]), escaped.substr(1));
  }

  void close_section() {
    const auto node = sections_.extract(current_);
    const Section section = node ? node.mapped() : Section();
    for (const AlignedLine& line : align_lines(section.output, pending_, false)) {
      updated_ +=
          (line.is_written ? section.output[line.index] : as_written(pending_[line.index])) + '\n';
    }
    for (const std::string& line : section.rest) updated_ += line + '\n';
    new_.insert(new_.end(), pending_.begin(), pending_.end());
    new_.insert(new_.end(), section.rest.begin(), section.rest.end());
    pending_.clear();
  }

  const TextTest& test_;
  std::vector<std::string> old_;
  std::vector<std::string> new_;
  std::map<size_t, Section> sections_;  ///< By the line of the command; those not yet closed.
  size_t current_ = kPreamble;
  std::vector<std::string> pending_;
  std::string updated_;
};

}  // namespace

TextOutcome judge_cram(const TextTest& test, const Capture& capture) {
  if (capture.exit.code == kCramSkipStatus) return {.skipped = true};
  return CramJudge(test).judge(capture.streams ? join(capture.streams->out, "\n") : "");
}

}  // namespace retake::compare
