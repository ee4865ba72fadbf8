#include "compare/written_lines.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>
#include <optional>
#include <regex>

#include "base/regex.h"
#include "base/text.h"
#include "base/utf8.h"

namespace retake::compare {
namespace {

std::optional<std::string_view> before_suffix(std::string_view line, std::string_view suffix) {
  if (!line.ends_with(suffix)) return std::nullopt;
  return line.substr(0, line.size() - suffix.size());
}

/// The escapes of a Python bytes literal. An unknown one stays.
std::string unescaped_line(std::string_view line) {
  constexpr std::string_view kLetters = "\\'\"abfnrtv";
  constexpr std::string_view kMeanings = "\\'\"\a\b\f\n\r\t\v";
  const auto escaped = before_suffix(line, " (esc)");
  if (!escaped) return std::string(line);
  std::string out;
  for (std::string_view rest = *escaped; !rest.empty();) {
    size_t size = 1;
    char byte = rest[0];
    if (byte == '\\' && rest.size() > 1) {
      const size_t octal =
          std::min({rest.find_first_not_of("01234567", 1), rest.size(), size_t{4}});
      const auto hex =
          rest[1] == 'x' && rest.size() > 3 ? parse_integer(rest.substr(2, 2), 16) : std::nullopt;
      if (const size_t letter = kLetters.find(rest[1]); letter != std::string_view::npos) {
        byte = kMeanings[letter];
        size = 2;
      } else if (hex || octal > 1) {
        byte =
            static_cast<char>(hex ? *hex : parse_integer(rest.substr(1, octal - 1), 8).value_or(0));
        size = hex ? 4 : octal;
      }
    }
    out += byte;
    rest.remove_prefix(size);
  }
  return out;
}

/// cram matches bytes, so each becomes a character of its own.
std::string bytes_as_characters(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes) append_utf8(text, byte);
  return text;
}

std::string expression_of_glob(std::string_view glob) {
  std::string expression;
  for (size_t at = 0; at < glob.size(); ++at) {
    const bool is_escape =
        glob[at] == '\\' && at + 1 < glob.size() && contains("*?\\", glob.substr(at + 1, 1));
    const char c = glob[is_escape ? ++at : at];
    if (!is_escape && (c == '*' || c == '?')) {
      expression += c == '*' ? ".*" : ".";
    } else {
      expression += format("\\x{:02x}", static_cast<unsigned char>(c));
    }
  }
  return expression;
}

/// The two spellings of Python's that RE2 has otherwise.
std::string in_re2_spelling(std::string_view expression, std::string_view end_of_text) {
  std::string out;
  while (!expression.empty()) {
    const size_t size = expression.starts_with('\\') ? 2 : 1;
    const std::string_view piece = expression.substr(0, size);
    const bool lacks_minimum = expression.starts_with("{,") && expression.size() > 2 &&
                               std::isdigit(static_cast<unsigned char>(expression[2])) != 0;
    out += piece == "\\Z" ? end_of_text : lacks_minimum ? "{0" : piece;
    expression.remove_prefix(piece.size());
  }
  return out;
}

/// For look-ahead and back references, which RE2 lacks.
LineMatcher backtracking_matcher(std::string_view expression) {
  constexpr size_t kLongestText = 2000;  // Each character takes stack.
  if (expression.size() > kLongestText ||
      !Regex::compile(R"(\(\?[=!]|\\[1-9])")->found_in(expression))
    return nullptr;
  try {
    return [regex = std::regex(in_re2_spelling(expression, "$") + "$")](const std::string& line) {
      return line.size() <= kLongestText &&
             std::regex_search(line, regex, std::regex_constants::match_continuous);
    };
  } catch (const std::regex_error&) {
    return nullptr;
  }
}

/// The end is anchored inside the group, as in cram, where it binds to the last alternative only.
LineMatcher expression_matcher(std::string_view expression) {
  const auto regex = Regex::compile(
      format("\\A(?:{}\\z)", bytes_as_characters(in_re2_spelling(expression, "\\z"))));
  if (!regex) return backtracking_matcher(expression);
  return [regex = *regex](const std::string& line) {
    return regex.found_in(bytes_as_characters(line));
  };
}

class LineAligner {
 public:
  LineAligner(const std::vector<std::string>& written, const std::vector<std::string>& actual,
              bool with_any_lines)
      : actual_(actual) {
    for (const std::string& line : written) {
      matchers_.push_back(with_any_lines && line == kAnyLines ? nullptr : matcher_for(line));
    }
  }

  std::vector<AlignedLine> align() {
    const bool fits = all_fit();
    size_t written_end = matchers_.size();
    size_t actual_end = actual_.size();
    size_t start = 0;
    while (start < std::min(written_end, actual_end) && holds(start, start)) ++start;
    while (start < std::min(written_end, actual_end) && holds(written_end - 1, actual_end - 1)) {
      --written_end;
      --actual_end;
    }
    for (size_t i = 0; i < (fits ? written_end : start); ++i) lines_.push_back({true, i});
    if (!fits) align_middle(start, written_end, actual_end);
    for (size_t i = written_end; i < matchers_.size(); ++i) lines_.push_back({true, i});
    return std::move(lines_);
  }

 private:
  bool is_wild(size_t written) const { return !matchers_[written]; }
  bool holds(size_t written, size_t actual) const {
    return !is_wild(written) && matchers_[written](actual_[actual]);
  }

  /// As a glob is matched, with lines for characters.
  bool all_fit() const {
    size_t written = 0;
    std::optional<std::pair<size_t, size_t>> retry;
    for (size_t actual = 0; actual < actual_.size();) {
      if (written < matchers_.size() && is_wild(written)) {
        retry = {++written, actual};
      } else if (written < matchers_.size() && holds(written, actual)) {
        ++written;
        ++actual;
      } else if (retry) {
        written = retry->first;
        actual = ++retry->second;
      } else {
        return false;
      }
    }
    while (written < matchers_.size() && is_wild(written)) ++written;
    return written == matchers_.size();
  }

  /// By the fewest edits. A line that changed is replaced, where `...` could also swallow it, so
  /// that an update does not weaken the test.
  void align_middle(size_t start, size_t written_end, size_t actual_end) {
    constexpr size_t kMostCells = 4'000'000;
    constexpr std::uint32_t kReplace = 2;
    constexpr std::uint32_t kAddOrDrop = 3;
    const size_t rows = written_end - start;
    const size_t columns = actual_end - start;
    if ((rows + 1) * (columns + 1) > kMostCells) {
      for (size_t i = start; i < actual_end; ++i) lines_.push_back({false, i});
      return;
    }
    std::vector<std::uint32_t> costs((rows + 1) * (columns + 1));
    const auto cost = [&](size_t w, size_t a) -> std::uint32_t& {
      return costs[w * (columns + 1) + a];
    };
    // The cost of going on from a cell by both lines, by the written one and by the actual one.
    const auto moves = [&](size_t w, size_t a) {
      const bool wild = w < rows && is_wild(start + w);
      std::array<std::uint32_t, 3> all{UINT32_MAX, UINT32_MAX, UINT32_MAX};
      if (w < rows && a < columns && !wild)
        all[0] = cost(w + 1, a + 1) + (holds(start + w, start + a) ? 0 : kReplace);
      if (w < rows) all[1] = cost(w + 1, a) + (wild ? 0 : kAddOrDrop);
      if (a < columns) all[2] = cost(w, a + 1) + (wild ? 0 : kAddOrDrop);
      return all;
    };
    for (size_t cell = costs.size() - 1; cell-- > 0;) {
      costs[cell] = std::ranges::min(moves(cell / (columns + 1), cell % (columns + 1)));
    }
    for (size_t w = 0, a = 0; w < rows || a < columns;) {
      const auto all = moves(w, a);
      const bool wild = w < rows && is_wild(start + w);
      if (all[0] == cost(w, a)) {
        const bool kept = holds(start + w, start + a);
        lines_.push_back({kept, start + (kept ? w : a)});
        ++w;
        ++a;
      } else if (all[1] == cost(w, a)) {
        if (wild) lines_.push_back({true, start + w});
        ++w;
      } else {
        if (!wild) lines_.push_back({false, start + a});
        ++a;
      }
    }
  }

  const std::vector<std::string>& actual_;
  std::vector<LineMatcher> matchers_;  ///< Empty for `...`.
  std::vector<AlignedLine> lines_;
};

}  // namespace

std::string escaped_line(std::string_view line, bool ascii_only) {
  std::string out;
  for (const unsigned char byte : line) {
    if (byte == '\\' || byte == '\t' || byte == '\r') {
      out += byte == '\\' ? "\\\\" : byte == '\t' ? "\\t" : "\\r";
    } else if (byte < ' ' || byte == 0x7F || (byte > 0x7F && ascii_only)) {
      out += format("\\x{:02x}", byte);
    } else {
      out += static_cast<char>(byte);
    }
  }
  return out + " (esc)";
}

LineMatcher matcher_for(const std::string& written) {
  LineMatcher pattern;
  if (const auto expression = before_suffix(written, " (re)"))
    pattern = expression_matcher(*expression);
  if (const auto glob = before_suffix(written, " (glob)"))
    pattern = expression_matcher(expression_of_glob(*glob));
  return [written, plain = unescaped_line(written), pattern](const std::string& actual) {
    return actual == written || actual == plain ||
           (actual.ends_with(" (esc)") && unescaped_line(actual) == plain) ||
           (pattern && pattern(actual));
  };
}

std::vector<AlignedLine> align_lines(const std::vector<std::string>& written,
                                     const std::vector<std::string>& actual, bool with_any_lines) {
  return LineAligner(written, actual, with_any_lines).align();
}

}  // namespace retake::compare
