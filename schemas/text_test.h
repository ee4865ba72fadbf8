#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

// Tests that hold their commands and the expected output in one text: cram files, and the `console`
// blocks of a Markdown page.

namespace retake {

enum class TextFormat { kCram, kMarkdown };

/// By the name's ending: .t, or .md and .markdown.
std::optional<TextFormat> text_format_of(std::string_view path);

/// Lines are indexes into TextTest::lines.
struct TextCommand {
  size_t line = 0;
  size_t end = 0;  ///< Past its continuation lines, in a page.
  std::string source;
  /// What stands before the `$`, and so before each line of its output.
  std::string prefix;
  std::vector<size_t> output_lines;
  /// In a page, the characters that would end its block.
  std::string fence;
};

struct TextTest {
  TextFormat format = TextFormat::kCram;
  std::string sha256;
  /// The file's bytes, each line with its own ending.
  std::vector<std::string> lines;
  std::vector<TextCommand> commands;
  /// With the `---` that opens it, so that its lines have their numbers.
  std::string front_matter;
  /// For cram: the spaces before commands and output, and the shell of .cramrc, if any.
  std::string indent;
  std::string shell;

  /// What cram's shell prints before each command, followed by a line's index and the last status.
  std::string marker() const;
};

/// An error is bad input, and starts with its place.
Result<TextTest> parse_text_test(const std::string& path, std::string_view bytes);
Result<TextTest> read_text_test(const std::string& path);

/// Each line keeps its "\n".
std::vector<std::string> lines_with_endings(std::string_view text);

}  // namespace retake
