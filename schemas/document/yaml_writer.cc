#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "base/utf8.h"
#include "schemas/document/yaml.h"

namespace retake {
namespace {

constexpr size_t kLongestFlowText = 72;

/// Whether the text may stand in a YAML file without escapes.
bool is_plain_to_see(std::string_view text, bool newlines) {
  while (!text.empty()) {
    const Utf8Char next = decode_utf8(text);
    const char32_t code = next.code;
    const bool control = code < 0x20 || (code >= 0x7F && code <= 0xA0) || code == 0x2028 ||
                         code == 0x2029 || code == 0xFEFF || code == 0xFFFE || code == 0xFFFF;
    if (!next.valid || (control && !(newlines && code == '\n'))) return false;
    text.remove_prefix(next.size);
  }
  return true;
}

/// Careful enough that a YAML 1.1 reader also takes the text for a string.
bool needs_no_quotes(std::string_view text, bool in_flow) {
  if (kind_of_plain_scalar(text) != Json::Kind::kString || !is_plain_to_see(text, false)) {
    return false;
  }
  for (const std::string_view word : {"yes", "no", "on", "off"}) {
    if (equals_ignoring_case(text, word)) return false;
  }
  const auto first = static_cast<unsigned char>(text[0]);
  const bool is_option = text.size() > 1 && first == '-' && !text.starts_with("---") &&
                         (text[1] == '-' || std::isalpha(static_cast<unsigned char>(text[1])) != 0);
  const bool starts_well = std::isalpha(first) != 0 || first >= 0x80 || first == '/' ||
                           first == '_' || first == '$' || is_option || text.starts_with("./") ||
                           text.starts_with("../") || text.starts_with("~/");
  return starts_well && !text.ends_with(' ') && !text.ends_with(':') && !contains(text, ": ") &&
         !contains(text, " #") &&
         (!in_flow || text.find_first_of(",[]{}:?") == std::string_view::npos);
}

std::string yaml_string(std::string_view text, bool in_flow) {
  if (needs_no_quotes(text, in_flow)) return std::string(text);
  if (is_plain_to_see(text, false) && text.find_first_of("\"\\") != std::string_view::npos) {
    return "'" + replace_all(text, "'", "''") + "'";
  }
  std::string out;
  append_json_string(out, text);
  out = replace_all(out, "\xEF\xBB\xBF", "\\ufeff");
  out = replace_all(out, "\xEF\xBF\xBE", "\\ufffe");
  return replace_all(out, "\xEF\xBF\xBF", "\\uffff");
}

bool has_children(const Json& value) { return !value.items().empty() || !value.members().empty(); }

std::string yaml_scalar(const Json& value, bool in_flow) {
  return value.is_string() ? yaml_string(value.text(), in_flow) : to_json(value);
}

/// A short list or map of scalars on one line, or "".
std::string yaml_flow(const Json& value) {
  std::vector<std::string> parts;
  for (const Json& item : value.items()) {
    if (has_children(item)) return "";
    parts.push_back(yaml_scalar(item, true));
  }
  for (const JsonMember& member : value.members()) {
    if (has_children(member.value)) return "";
    parts.push_back(yaml_string(member.key, true) + ": " + yaml_scalar(member.value, true));
  }
  const std::string inner = join(parts, ", ");
  if (inner.size() > kLongestFlowText) return "";
  return value.is_array() ? "[" + inner + "]" : "{" + inner + "}";
}

bool suits_literal_block(std::string_view text) {
  return std::count(text.begin(), text.end(), '\n') > 1 && text[0] != ' ' && text[0] != '\n' &&
         !text.ends_with("\n\n") && !text.ends_with(' ') && !contains(text, " \n") &&
         is_plain_to_see(text, true);
}

void write_literal_block(std::string& out, std::string_view text, size_t indent) {
  out += text.ends_with('\n') ? " |\n" : " |-\n";
  if (text.ends_with('\n')) text.remove_suffix(1);
  for (const std::string_view line : split(text, '\n')) {
    out.append(line.empty() ? 0 : indent, ' ').append(line) += '\n';
  }
}

void write_yaml_block(std::string& out, const Json& value, size_t indent, bool line_started);

/// What follows "KEY:" or "-".
void write_yaml_child(std::string& out, const Json& value, size_t indent, bool after_dash) {
  if (value.is_string() && suits_literal_block(value.text())) {
    return write_literal_block(out, value.text(), indent);
  }
  const bool may_flow = value.is_array() || (indent > 2 && !after_dash);
  const std::string line = !has_children(value) ? yaml_scalar(value, false)
                           : may_flow           ? yaml_flow(value)
                                                : "";
  if (!line.empty()) {
    out.append(" ").append(line) += '\n';
    return;
  }
  out += after_dash ? ' ' : '\n';
  write_yaml_block(out, value, indent, after_dash);
}

void write_yaml_block(std::string& out, const Json& value, size_t indent, bool line_started) {
  for (const Json& item : value.items()) {
    out.append(std::exchange(line_started, false) ? 0 : indent, ' ') += '-';
    write_yaml_child(out, item, indent + 2, true);
  }
  for (const JsonMember& member : value.members()) {
    out.append(std::exchange(line_started, false) ? 0 : indent, ' ');
    out.append(yaml_string(member.key, false)) += ':';
    write_yaml_child(out, member.value, indent + 2, false);
  }
}

}  // namespace

std::string to_yaml(const Json& value) {
  if (!has_children(value)) return yaml_scalar(value, false) + "\n";
  std::string out;
  write_yaml_block(out, value, 0, false);
  return out;
}

}  // namespace retake
