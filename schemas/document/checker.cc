#include "schemas/document/checker.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <tuple>

#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "base/utf8.h"
#include "schemas/document/yaml.h"
#include "schemas/secret_marks.h"

namespace retake {
namespace {

constexpr size_t kMaxReports = 100;
constexpr size_t kLongestKey = 200;
constexpr size_t kLongestExcerptLine = size_t{64} << 10;
constexpr size_t kExcerptReach = 60;  ///< Characters shown on each side of the caret.

/// Counted before parsing, because a tree takes fifty times the bytes of a list of small values.
bool has_too_many_json_values(std::string_view text) {
  if (text.size() < 2 * kMaxDocumentValues) return false;
  size_t commas = 0;
  bool quoted = false;
  for (size_t at = 0; at < text.size() && commas < kMaxDocumentValues; ++at) {
    if (text[at] == '\\') {
      ++at;
    } else if (text[at] == '"') {
      quoted = !quoted;
    } else if (text[at] == ',' && !quoted) {
      ++commas;
    }
  }
  return commas >= kMaxDocumentValues;
}

Result<Json> parse_json_document(std::string_view text) {
  if (has_too_many_json_values(text)) {
    return fail(Status::kBadInput, "1:1: more values than the limit of {}", kMaxDocumentValues);
  }
  return parse_json(text, {.allow_comments = true, .keep_duplicate_keys = true});
}

Result<Json> parse_by_suffix(std::string_view path, std::string_view text) {
  if (to_lower(path).ends_with(".json")) return parse_json_document(text);
  Result<Json> yaml = parse_yaml(text);
  if (yaml || !trim(text).starts_with('{')) return yaml;
  // JSON is YAML too, but libyaml refuses some of it, such as the escapes of a surrogate pair.
  Result<Json> json = parse_json_document(text);
  return json ? std::move(json) : std::move(yaml);
}

/// JSON's null is never the text "null", as YAML's can be.
void forget_null_spellings(Json& value) {
  if (value.is_null()) {
    Json blank;
    blank.line = value.line;
    blank.column = value.column;
    value = blank;
  }
  for (Json& item : value.items()) forget_null_spellings(item);
  for (JsonMember& member : value.members()) forget_null_spellings(member.value);
}

void shift_lines(Json& value, int lines) {
  value.line += lines;
  for (Json& item : value.items()) shift_lines(item, lines);
  for (JsonMember& member : value.members()) {
    member.line += lines;
    shift_lines(member.value, lines);
  }
}

/// For errors that come before it is known which values are secret.
bool may_declare_secrets(std::string_view text) {
  for (const std::string_view word : {"ecret", "ECRET", "ensitiv", "assw", "ASSW", "TOKEN"}) {
    if (contains(text, word)) return true;
  }
  return false;
}

/// Stars out what looks like a token: a long run of letters and digits, or a header's credential.
std::string star_out_tokens(std::string line) {
  const auto in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  const auto is_digit = [](unsigned char c) { return std::isdigit(c) != 0; };
  const auto is_upper = [](unsigned char c) { return std::isupper(c) != 0; };
  for (auto at = line.begin(); (at = std::find_if(at, line.end(), in_word)) != line.end();) {
    const std::string_view before(line.begin(), at);
    const bool credential = before.ends_with("earer ") || before.ends_with("Basic ");
    const auto end = std::find_if(at, line.end(), [&](char c) {
      return credential ? c == ' ' || c == '"' || c == '\'' : !in_word(c);
    });
    const bool mixed = std::any_of(at, end, is_digit) || std::any_of(at, end, is_upper);
    if (credential || (end - at >= 20 && mixed)) std::fill(at, end, '*');
    at = end;
  }
  return line;
}

std::string_view line_of_text(std::string_view text, int number) {
  for (; number > 1; --number) {
    const size_t end = text.find('\n');
    if (end == std::string_view::npos) return "";
    text.remove_prefix(end + 1);
  }
  text = text.substr(0, text.find('\n'));
  return text.ends_with('\r') ? text.substr(0, text.size() - 1) : text;
}

/// What pasting and hand-editing leave in a file, and a parser's own words do not name.
std::string_view syntax_hint(std::string_view text, int number, std::string_view cause) {
  const std::string_view line = line_of_text(text, number);
  if (trim(line).starts_with("```")) return "; remove the Markdown fence";
  if (contains(line, "\xC2\xA0") || contains(line_of_text(text, number - 1), "\xC2\xA0")) {
    return "; this line or the one before has a no-break space, which is not a space";
  }
  if (contains(cause, "JSON: unexpected '}'") || contains(cause, "JSON: unexpected ']'")) {
    return "; JSON allows no comma after the last entry";
  }
  return "";
}

size_t bytes_of_characters(std::string_view text, size_t characters) {
  size_t at = 0;
  for (; characters > 0 && at < text.size(); --characters) at += decode_utf8(text.substr(at)).size;
  return at;
}

/// YAML ends lines at more characters than "\n", so this is an upper bound for both formats.
int most_lines_in(std::string_view text) {
  const auto may_break = [](char c) { return c == '\n' || c == '\r' || (c & 0x80) != 0; };
  return static_cast<int>(std::count_if(text.begin(), text.end(), may_break)) + 2;
}

}  // namespace

std::optional<Json> Checker::load(const std::string& path) {
  Result<std::string> text = read_text_file(path, kMaxDocumentBytes);
  if (text) return parse(path, std::move(*text));
  add({.summary =
           text.error().error_number == EFBIG
               ? format("the file is larger than the limit of {} MB", kMaxDocumentBytes >> 20)
               : text.error().message,
       .file = path});
  return std::nullopt;
}

std::optional<Json> Checker::parse(const std::string& path, std::string text) {
  add_source(path, std::move(text));
  const Source& source = sources_.back();
  Result<Json> document = parse_by_suffix(path, source.text);
  if (!document) {
    report_syntax(document.error());
    return std::nullopt;
  }
  if (trim(source.text).starts_with('{')) forget_null_spellings(*document);
  document->line = std::max(document->line, 1);
  shift_lines(*document, source.lines_before);
  drop_duplicate_keys(*document);
  return std::move(*document);
}

void Checker::drop_duplicate_keys(Json& value) {
  for (Json& item : value.items()) drop_duplicate_keys(item);
  std::map<std::string_view, int> first_lines;
  for (JsonMember& member : value.members()) {
    drop_duplicate_keys(member.value);
    const auto [first, is_new] = first_lines.emplace(member.key, member.line);
    if (is_new) continue;
    add({.line = member.line,
         .column = member.column,
         .summary = format("{}: duplicate key (first on line {}); remove one",
                           member.key.substr(0, kLongestKey), place_at(first->second, 0).line),
         .knows_secrets = false});
    member.line = -1;
  }
  std::erase_if(value.members(), [](const JsonMember& member) { return member.line < 0; });
}

void Checker::report_syntax(const Error& error) {
  const Source& source = sources_.back();
  const std::vector<std::string_view> parts = split(error.message, ':');
  const std::string_view cause = std::string_view(error.message).substr(error.message.find(' '));
  const auto line = static_cast<int>(parse_integer(parts[0]).value_or(1));
  add({.line = source.lines_before + line,
       .column = static_cast<int>(parse_integer(parts[1]).value_or(1)),
       .summary = format("{}{}", trim(cause), syntax_hint(source.text, line, cause)),
       .knows_secrets = false});
}

void Checker::add_source(const std::string& path, std::string text) {
  const int lines_before =
      sources_.empty() ? 0 : sources_.back().lines_before + most_lines_in(sources_.back().text);
  sources_.push_back({{path, absolute_path(parent_path(path)), lines_before}, std::move(text)});
}

bool Checker::finds_program(const std::string& path) const {
  if (asks_host_ && path_exists(path) && !is_folder(path)) found_programs_.insert(path);
  return found_programs_.contains(path);
}

DocumentSources Checker::sources() const {
  return {{sources_.begin(), sources_.end()}, {found_programs_.begin(), found_programs_.end()}};
}

void Checker::take_sources(const DocumentSources& sources) {
  for (const DocumentSources::File& file : sources.files) sources_.push_back({file, ""});
  found_programs_ = {sources.found_programs.begin(), sources.found_programs.end()};
  asks_host_ = false;
}

std::string_view Checker::first_text() const {
  return sources_.empty() ? std::string_view() : sources_[0].text;
}

void Checker::report(const Json& value, std::string_view key, std::string_view message) {
  report_at(value.line, value.column, key, message);
}

void Checker::report(const JsonMember& member, std::string_view key, std::string_view message) {
  report_at(member.line, member.column, key, message);
}

void Checker::report_at(int line, int column, std::string_view key, std::string_view message) {
  add({line, column,
       key.empty() ? std::string(message) : format("{}: {}", key.substr(0, kLongestKey), message)});
}

void Checker::add(Report report) {
  if (reports_.size() < kMaxReports) {
    reports_.insert(std::move(report));
  } else if (!reports_.contains(report)) {
    left_some_out_ = true;
  }
}

void Checker::hide_line_of(const Json& value) { hidden_lines_.insert(value.line); }

void Checker::hide_text(std::string_view secret) {
  for (std::string& line : split_lines(secret)) {
    if (!trim(line).empty()) hidden_texts_.insert(std::move(line));
  }
}

bool Checker::Report::operator<(const Report& other) const {
  return std::tie(line, column, summary) < std::tie(other.line, other.column, other.summary);
}

const Checker::Source* Checker::source_at(int line) const {
  const Source* found = nullptr;
  for (const Source& source : sources_) {
    if (line > source.lines_before) found = &source;
  }
  return found;
}

SourceLocation Checker::place_at(int line, int column) const {
  const Source* source = source_at(line);
  return source == nullptr ? SourceLocation{}
                           : SourceLocation{source->path, line - source->lines_before, column};
}

std::string Checker::path_from(const Json& value) const {
  const std::string& path = value.text();
  if (path.empty() || path.starts_with("{{") || path == "~" || path.starts_with("~/")) return path;
  const Source* source = source_at(value.line);
  return absolute_path(join_path(source != nullptr ? source->folder : default_folder_, path));
}

std::string Checker::without_secrets(std::string text) const {
  // Shorter ones would be given away by the words of a message that they blot out.
  constexpr size_t kShortestSecret = 3;
  for (const std::string& secret : hidden_texts_) {
    if (secret.size() >= kShortestSecret) text = replace_all(text, secret, kRedacted);
  }
  return text;
}

std::string Checker::excerpt(const Report& report) const {
  const Source* source = source_at(report.line);
  if (source == nullptr || hidden_lines_.contains(report.line)) return "";
  if (!report.knows_secrets && may_declare_secrets(source->text)) return "";
  const std::string_view whole = line_of_text(source->text, report.line - source->lines_before);
  const auto holds = [&](const std::string& secret) { return contains(whole, secret); };
  if (trim(whole).empty() || whole.size() > kLongestExcerptLine ||
      std::any_of(hidden_texts_.begin(), hidden_texts_.end(), holds)) {
    return "";
  }
  const std::string line = star_out_tokens(replace_all(whole, "\t", " "));
  const auto before = static_cast<size_t>(std::max(report.column, 1) - 1);
  const size_t begin = bytes_of_characters(line, before - std::min(before, kExcerptReach));
  const size_t caret = bytes_of_characters(line, before);
  const size_t end = bytes_of_characters(line, before + kExcerptReach);
  const std::string lead = (begin > 0 ? "..." : "") + printable(line.substr(begin, caret - begin));
  const auto width = static_cast<size_t>(
      std::count_if(lead.begin(), lead.end(), [](char c) { return (c & 0xC0) != 0x80; }));
  return format("{}{}{}\n{}^", lead, printable(line.substr(caret, end - caret)),
                end < line.size() ? "..." : "", std::string(width, ' '));
}

std::vector<Problem> Checker::take_problems() {
  std::vector<Problem> problems;
  for (const Report& report : reports_) {
    SourceLocation place =
        report.file.empty() ? place_at(report.line, report.column) : SourceLocation{report.file};
    problems.push_back({Status::kBadInput, printable(without_secrets(report.summary)),
                        excerpt(report), std::move(place)});
  }
  if (left_some_out_) {
    problems.push_back({Status::kBadInput, format("more problems follow these {}", kMaxReports), "",
                        SourceLocation{problems.back().place.file}});
  }
  reports_.clear();
  left_some_out_ = false;
  return problems;
}

std::vector<std::string> texts_of(const Json& list) {
  std::vector<std::string> texts;
  texts.reserve(list.items().size());
  for (const Json& item : list.items()) texts.push_back(item.text());
  return texts;
}

}  // namespace retake
