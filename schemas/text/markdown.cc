#include <cmark.h>

#include <algorithm>
#include <memory>

#include "base/text.h"
#include "schemas/text/internal.h"

namespace retake {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

std::string_view without_ending(std::string_view line) {
  if (line.ends_with('\n')) line.remove_suffix(1);
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

/// The page for the parser: the front matter, which would read as a rule and a heading, is blank.
std::string take_front_matter(TextTest& test) {
  std::vector<std::string> lines = test.lines;
  if (!lines.empty() && lines[0].starts_with(kByteOrderMark))
    lines[0].erase(0, kByteOrderMark.size());
  const auto is_rule = [](const std::string& line) {
    return line.starts_with("---") && trim(line) == "---";
  };
  if (!lines.empty() && is_rule(lines[0])) {
    const auto end = std::find_if(lines.begin() + 1, lines.end(), is_rule);
    if (end != lines.end()) {
      test.front_matter = join({lines.begin(), end}, "");
      std::fill(lines.begin(), end + 1, "\n");
    }
  }
  // A lone CR would be a line to the parser, and none here.
  for (std::string& line : lines) {
    std::replace(line.begin(), line.begin() + without_ending(line).size(), '\r', ' ');
  }
  return join(lines, "");
}

bool is_tested_block(cmark_node* block) {
  if (cmark_node_get_type(block) != CMARK_NODE_CODE_BLOCK) return false;
  const std::string info = replace_all(to_lower(cmark_node_get_fence_info(block)), ",", " ");
  const auto words = split(info, ' ');
  if (words[0] != "console" || std::count(words.begin(), words.end(), "skip") > 0) return false;
  cmark_node* before = cmark_node_previous(block);
  return before == nullptr || cmark_node_get_type(before) != CMARK_NODE_HTML_BLOCK ||
         replace_all(trim(to_lower(cmark_node_get_literal(before))), " ", "") !=
             "<!--retake:skip-->";
}

/// A second backslash takes the meaning from the first.
bool goes_on(std::string_view source) {
  return (source.size() - (source.find_last_not_of('\\') + 1)) % 2 == 1;
}

void add_block_commands(cmark_node* block, TextTest& test) {
  // Lines count from 1, so this is the index of the line after the fence.
  size_t index = cmark_node_get_start_line(block);
  const std::string& opening = test.lines.at(index - 1);
  const size_t fence_column = opening.find_first_of("`~");
  const std::string fence(3, opening.at(fence_column));
  TextCommand* command = nullptr;
  for (const std::string& whole : lines_with_endings(cmark_node_get_literal(block))) {
    const std::string_view line = without_ending(whole);
    const bool follows = command != nullptr && command->end == index;
    const bool is_marked = line.starts_with("> ") || line == ">";
    if (follows && (is_marked || goes_on(command->source))) {
      command->source.append("\n").append(is_marked ? line.substr(std::min<size_t>(2, line.size()))
                                                    : line);
      ++command->end;
    } else if (line.starts_with("$ ") || line == "$") {
      const std::string& written = test.lines.at(index);
      std::string prefix = written.substr(0, written.find('$'));
      // Markdown takes a blank behind a quote's mark, and as many as the fence has, from each line.
      if (prefix.ends_with('>')) prefix += ' ';
      const size_t indent = fence_column - (opening.starts_with(kByteOrderMark) ? 3 : 0);
      if (prefix.size() < indent) prefix.resize(indent, ' ');
      command = &test.commands.emplace_back(
          TextCommand{index, index + 1, std::string(trim(line.substr(1))), prefix, {}, fence});
    } else if (command != nullptr) {
      command->output_lines.push_back(index);
    }
    ++index;
  }
}

}  // namespace

Result<> find_page_commands(const std::string& path, TextTest& test) {
  const std::string page = take_front_matter(test);
  const std::unique_ptr<cmark_node, decltype(&cmark_node_free)> root(
      cmark_parse_document(page.data(), page.size(), CMARK_OPT_DEFAULT), cmark_node_free);
  if (!root) return fail(Status::kBadInput, "{}: cannot read it as Markdown", path);
  const std::unique_ptr<cmark_iter, decltype(&cmark_iter_free)> nodes(cmark_iter_new(root.get()),
                                                                      cmark_iter_free);
  while (cmark_iter_next(nodes.get()) != CMARK_EVENT_DONE) {
    cmark_node* node = cmark_iter_get_node(nodes.get());
    if (is_tested_block(node)) add_block_commands(node, test);
  }
  for (const TextCommand& command : test.commands) {
    if (!goes_on(command.source)) continue;
    return fail(Status::kBadInput,
                "{}:{}: the command ends with \\, and its block has no more lines", path,
                command.end);
  }
  // A prompt with nothing behind it shows that the command before has ended.
  std::erase_if(test.commands,
                [](const TextCommand& it) { return it.source.empty() && it.output_lines.empty(); });
  return {};
}

}  // namespace retake
