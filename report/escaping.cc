#include "report/escaping.h"

#include <algorithm>
#include <vector>

#include "base/format.h"
#include "base/text.h"

namespace retake::report {

std::string document_line(std::string_view text) {
  std::string line = printable(text);
  if (!contains(line, "\xEF\xBF")) return line;
  return replace_all(replace_all(line, "\xEF\xBF\xBE", "\\ufffe"), "\xEF\xBF\xBF", "\\uffff");
}

std::string safe_line(std::string_view text) {
  std::string line = document_line(text);
  // GitHub obeys a line that starts with "::" after any white space, Unicode's included.
  const size_t colons = line.find("::");
  if (colons != std::string::npos &&
      std::none_of(line.data(), line.data() + colons, [](char c) { return c > ' ' && c < 0x7F; })) {
    line.replace(colons, 1, "\\x3a");
  }
  // It obeys "##[" anywhere in a line, as Azure Pipelines does "##vso[".
  if (!contains(line, "##")) return line;
  return replace_all(replace_all(line, "##[", "##\\x5b"), "##vso[", "##vso\\x5b");
}

std::string safe_lines(std::string_view text, std::string_view indent) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  std::string out;
  for (const auto line : split(text, '\n')) {
    if (!line.empty()) out.append(indent).append(safe_line(line));
    out += '\n';
  }
  return out;
}

std::string markup_text(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) {
    std::string& out = lines.emplace_back();
    for (const char byte : document_line(line)) {
      switch (byte) {
        case '&': out += "&amp;"; break;
        case '<': out += "&lt;"; break;
        case '>': out += "&gt;"; break;
        case '"': out += "&quot;"; break;
        default: out += byte;
      }
    }
  }
  return join(lines, "\n");
}

std::string styled(std::string_view text, std::string_view sgr, bool color) {
  return color ? format("\x1b[{}m{}\x1b[0m", sgr, text) : std::string(text);
}

}  // namespace retake::report
