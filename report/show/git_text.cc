// A stored file as `git diff` should show it. It follows the JSON, and not the Capture, so that no
// field can change unseen.
#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "pty/width.h"
#include "report/show/formats.h"

namespace retake::report {
namespace {

bool is_stored_line(const Json& value) {
  return value.is_string() ||
         (value["text"].is_string() && value["styles"].is_string() && value.members().size() == 2);
}

bool is_list_of_lines(const Json& value) {
  return !value.items().empty() &&
         std::all_of(value.items().begin(), value.items().end(), is_stored_line);
}

bool is_flat(const Json& value) {
  return value.items().empty() &&
         std::all_of(value.members().begin(), value.members().end(), [](const JsonMember& member) {
           return member.value.items().empty() && member.value.members().empty();
         });
}

/// With `columns`, the lines are a screen and get a frame.
void append_stored_lines(const Json& lines, const std::string& indent, int columns,
                         std::string& out) {
  std::string rule;
  for (int column = 0; column < columns; ++column) rule += "─";
  if (columns > 0) out += format("{}┌{}┐\n", indent, rule);
  for (const Json& line : lines.items()) {
    const std::string text = printable(line.is_string() ? line.text() : line["text"].text());
    const int padding = std::max(columns - pty::text_width(text), 0);
    out += format("{}│{}{}{}", indent, text, std::string(padding, ' '), columns > 0 ? "│" : "");
    if (!line.is_string()) out += format("  ‹{}›", printable(line["styles"].text()));
    out += '\n';
  }
  if (columns > 0) out += format("{}└{}┘\n", indent, rule);
}

void append_stored_value(std::string_view label, const Json& value, const Json& parent,
                         const std::string& indent, std::string& out) {
  constexpr std::int64_t kWidestScreen = 1000;
  if (is_flat(value)) {
    out += format("{}{} {}\n", indent, label, to_json(value));
    return;
  }
  out += format("{}{}\n", indent, label);
  if (is_list_of_lines(value)) {
    const std::int64_t columns = label == "lines:" ? parent["columns"].integer().value_or(0) : 0;
    return append_stored_lines(value, indent, std::clamp<std::int64_t>(columns, 0, kWidestScreen),
                               out);
  }
  for (const Json& item : value.items()) append_stored_value("-", item, value, indent + " ", out);
  for (const JsonMember& member : value.members()) {
    append_stored_value(printable(member.key) + ":", member.value, value, indent + " ", out);
  }
}

}  // namespace

std::string git_text(std::string_view stored) {
  const auto document = parse_json(stored, {.max_depth = 256, .allow_comments = true});
  if (!document || document->members().empty()) return std::string(stored);
  std::string out;
  for (const JsonMember& member : document->members()) {
    append_stored_value(printable(member.key) + ":", member.value, *document, "", out);
  }
  return out;
}

}  // namespace retake::report
