#include <algorithm>

#include "base/os/files.h"
#include "base/sha256.h"
#include "base/text.h"
#include "schemas/text/internal.h"

namespace retake {

std::optional<TextFormat> text_format_of(std::string_view path) {
  const std::string ending = to_lower(path.substr(std::min(path.rfind('.'), path.size())));
  if (ending == ".t") return TextFormat::kCram;
  if (ending == ".md" || ending == ".markdown") return TextFormat::kMarkdown;
  return std::nullopt;
}

std::string TextTest::marker() const {
  // Letters only, so that nothing takes it for a number or a token.
  std::string word = sha256.substr(0, 10);
  for (char& c : word) c = c <= '9' ? static_cast<char>(c - '0' + 'g') : c;
  return "cram" + word;
}

std::vector<std::string> lines_with_endings(std::string_view text) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    text.remove_prefix(
        lines.emplace_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1)).size());
  }
  return lines;
}

Result<TextTest> parse_text_test(const std::string& path, std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF") ||
      bytes.starts_with(std::string_view("\0\0\xFE\xFF", 4))) {
    return fail(Status::kBadInput, "{}: the file is in UTF-16 or UTF-32; save it as UTF-8", path);
  }
  TextTest test{text_format_of(path).value_or(TextFormat::kCram), sha256_hex(bytes),
                lines_with_endings(bytes)};
  RETAKE_TRY(test.format == TextFormat::kCram ? find_cram_commands(test)
                                              : find_page_commands(path, test));
  return test;
}

Result<TextTest> read_text_test(const std::string& path) {
  const auto bytes = read_file(path, kMaxDocumentBytes);
  if (!bytes) return fail(Status::kBadInput, "{}", bytes.error().message);
  return parse_text_test(path, *bytes);
}

}  // namespace retake
