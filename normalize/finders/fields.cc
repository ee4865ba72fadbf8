// There is one reader for every syntax, since output mixes them and cuts them short: a name, then
// whatever parts it from its value, then the value.
#include "normalize/finders/fields.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/text.h"
#include "normalize/characters.h"
#include "normalize/finders/credential_values.h"
#include "normalize/finders/decoding.h"
#include "normalize/finders/randomness.h"
#include "normalize/placeholders.h"
#include "schemas/secret_marks.h"

namespace retake::normalize {
namespace {

constexpr size_t kLongestFieldName = 80;
constexpr size_t kLongestFieldValue = 8192;
/// Spaces that line values up, or indent them.
constexpr size_t kLongestPadding = 80;

constexpr bool is_field_name_character(char c) {
  return is_alphanumeric(c) || c == '_' || c == '-' || c == '.';
}
constexpr bool is_space_or_tab(char c) { return c == ' ' || c == '\t'; }
constexpr bool is_quote_mark(char c) { return c == '"' || c == '\'' || c == '`'; }
constexpr bool is_control_byte(char c) { return c >= 0 && c < ' '; }
constexpr bool is_one_of(char c, std::string_view set) { return set.find(c) != kNowhere; }

struct FieldValue {
  size_t begin = 0;
  size_t end = 0;
  Binding binding = Binding::kLoose;
};

class FieldReader {
 public:
  explicit FieldReader(std::string_view text) : text_(text) {}

  Edits find_all() {
    for (size_t at = 0; (at = next_name_end(at)) != kNowhere;) at = read_field(at);
    return std::move(edits_);
  }

  size_t first_open_value(size_t from) {
    for (size_t at = from; (at = next_name_end(at)) != kNowhere;) {
      if (kind_of(meant_name(name_before(at))) == CredentialKind::kNone) continue;
      return skip_while(text_, at, [](char c) { return is_one_of(c, " :="); });
    }
    return text_.size();
  }

 private:
  char at(size_t position) const { return byte_at(text_, position); }
  bool has(size_t position, std::string_view part) const {
    return position <= text_.size() && text_.substr(position).starts_with(part);
  }
  size_t offset_of(std::string_view part) const { return part.data() - text_.data(); }
  std::string_view text_of(const FieldValue& value) const {
    return text_.substr(value.begin, value.end - value.begin);
  }
  template <typename Test>
  size_t skip(size_t position, Test test, size_t most = kLongestPadding) const {
    return skip_while(text_.substr(0, position + most), position, test);
  }
  template <typename Test>
  size_t skip_back(size_t position, Test test, size_t most = kLongestPadding) const {
    const size_t from = position - std::min(position, most);
    return from + skip_back_while(text_.substr(from), position - from, test);
  }
  bool ends_line(size_t position) const {
    position = skip(position, is_space_or_tab);
    return is_control_byte(at(position)) || has(position, "\\n") ||
           (at(position) == '#' && is_space_or_tab(at(position - 1)));
  }
  bool starts_line(std::string_view name) const {
    size_t start = skip_back(offset_of(name), [](char c) { return is_one_of(c, " \t-#"); });
    if (start >= 6 && has(start - 6, "export")) start = skip_back(start - 6, is_space_or_tab);
    return is_control_byte(at(start - 1)) || (start >= 2 && has(start - 2, "\\n"));
  }

  /// The end of the next word that may end a credential's name, with a number such as `_2`.
  size_t next_name_end(size_t from) const {
    for (size_t end = from; (end = next_credential_ending(text_, end)) != kNowhere;) {
      const size_t number = end + (at(end) == '_' && is_digit(at(end + 1)) ? 1 : 0);
      end = skip(number, is_digit, 3);
      if (!is_alphanumeric(at(end)) && at(end) != '_' && at(end) != '-') return end;
    }
    return kNowhere;
  }

  std::string_view name_before(size_t end) const {
    size_t begin = skip_back(end, is_field_name_character, kLongestFieldName);
    if (begin + 1 < end && at(begin - 1) == '\\' && at(begin) == 'n') ++begin;
    const std::string_view name = text_.substr(begin, end - begin);
    if (!equals_ignoring_case(name, "key") || at(begin - 1) != ' ') return name;
    const size_t first = skip_back(begin - 1, is_letter);
    const std::string_view two_words = text_.substr(first, end - first);  // "API key"
    return is_credential_name(two_words) ? two_words : name;
  }

  /// For the `value` of `name="password" value=`, the name before it.
  std::string_view meant_name(std::string_view name) const {
    if (!equals_ignoring_case(name, "value")) return name;
    const auto is_between = [](char c) { return is_blank(c) || is_one_of(c, "\"'\\,:="); };
    const std::string_view meant = name_before(skip_back(offset_of(name), is_between));
    const std::string label = to_lower(name_before(skip_back(offset_of(meant), is_between)));
    return label.ends_with("name") || label.ends_with("key") ? meant : name;
  }

  /// Either name in `<secret:API_TOKEN:part>`.
  bool is_in_mark(std::string_view name) const {
    return has(offset_of(name) - 1, kSecretMarkStart) ||
           has(offset_of(name) - kSecretMarkStart.size(), kSecretMarkStart);
  }

  /// Documents repeat their keys.
  CredentialKind kind_of(std::string_view name) {
    auto& [known, kind] = kinds_[std::hash<std::string_view>()(name) % kinds_.size()];
    if (known != name) kind = credential_kind(name);
    known = name;
    return kind;
  }

  std::optional<FieldValue> quoted_value(size_t start) const {
    if (is_one_of(at(start), "bu") && is_quote_mark(at(start + 1))) ++start;
    const bool is_escaped = has(start, "\\\"");  // JSON inside a string of JSON.
    const size_t begin = start + (is_escaped ? 2 : 1);
    const char quote = at(begin - 1);
    if (!is_quote_mark(quote)) return std::nullopt;
    // In `input("Password: ")` the quote ends a string.
    if (is_one_of(at(begin), " ),;")) return FieldValue{begin, begin};
    size_t end = begin;
    for (; end - begin < kLongestFieldValue && !is_control_byte(at(end)); ++end) {
      if (at(end) == quote || (is_escaped && has(end, "\\\""))) {
        return FieldValue{begin, end, Binding::kQuoted};
      }
      if (at(end) == '\\' && quote == '"') end += is_escaped && has(end, "\\\\\\\"") ? 3 : 1;
    }
    return FieldValue{begin, word_end(begin, false), Binding::kLoose};
  }

  /// `&user=` and `; Path=` start another field, though a password may hold `&` and `;`.
  bool starts_next_field(size_t position) const {
    if (!is_one_of(at(position), "&;,")) return false;
    const size_t start = has(position, "&amp;") ? position + 5 : position + 1;
    const size_t end = skip(start, [](char c) { return is_field_name_character(c) || c == ' '; });
    return end > start && at(end) == '=' && !looks_random(text_.substr(start, end - start));
  }

  /// A value that has the line to itself may hold any punctuation.
  size_t word_end(size_t begin, bool has_own_line) const {
    size_t end = begin;
    for (; end - begin < kLongestFieldValue; ++end) {
      const char c = at(end);
      if (c == ' ' || is_control_byte(c) || starts_next_field(end)) break;
      if (has_own_line && ends_line(end + 1)) return is_one_of(c, ",;") ? end : end + 1;
      if (!has_own_line && (is_quote_mark(c) || c == '\\' || has(end, "</"))) break;
    }
    if (has_own_line) return end;
    return std::max(begin, skip_back(end, [](char c) { return is_one_of(c, ".,;:)]}"); }));
  }

  /// The words up to the end of the line, where there are three or more and nothing else.
  size_t passphrase_end(size_t begin) const {
    const size_t end = skip(
        begin, [](char c) { return is_alphanumeric(c) || c == ' '; }, 200);
    const std::string_view words = trim(text_.substr(begin, end - begin));
    const bool is_one = ends_line(end) && std::count(words.begin(), words.end(), ' ') >= 2;
    return is_one ? begin + words.size() : begin;
  }

  /// YAML's `|` and `>`, and the lines under them that are indented as the first is.
  std::optional<FieldValue> block_value(size_t start) const {
    if (!is_one_of(at(start), "|>")) return std::nullopt;
    const size_t header_end = skip(start + 1, [](char c) { return is_one_of(c, "+-\r"); });
    const size_t begin = skip(header_end + 1, is_space_or_tab);
    if (at(header_end) != '\n' || begin == header_end + 1) return std::nullopt;
    const std::string_view indent = text_.substr(header_end, begin - header_end);
    size_t end = word_end(begin, true);
    if (!ends_line(end)) return std::nullopt;
    while (end - begin < kLongestFieldValue && has(end + (at(end) == '\r' ? 1 : 0), indent)) {
      const size_t next = skip(end, is_blank);
      if (next == end || !has_random_run(text_.substr(next, word_end(next, true) - next), 4)) break;
      end = word_end(next, true);
    }
    return FieldValue{begin, end, Binding::kQuoted};
  }

  FieldValue assigned_value(std::string_view name, size_t sign, size_t start) const {
    if (const auto quoted = quoted_value(start)) return *quoted;
    if (const auto block = block_value(start)) return *block;
    const bool is_equals = at(sign) == '=';
    if (starts_line(name)) {
      // After a prompt such as `Password:`, or a program's name, comes whatever is printed next.
      const bool is_setting = is_equals || (is_lower_case(name[0]) && name != "passwd") ||
                              name.find_first_of("_-") != kNowhere;
      const size_t end = word_end(start, true);
      const bool is_code = is_one_of(at(end), ",;") && ends_line(end + 1);
      if (ends_line(end) || is_code) {
        const bool is_one_word = skip(start, is_letter) == end;
        const bool is_loose = is_code || (!is_setting && is_one_word);
        return {start, end, is_loose ? Binding::kLoose : Binding::kBare};
      }
      const bool takes_words = is_equals || contains(name, "phrase");
      if (takes_words && passphrase_end(start) > start) {
        return {start, passphrase_end(start), Binding::kBare};
      }
    }
    const size_t end = word_end(start, false);
    const bool is_tight = is_equals && start == sign + 1 && !is_one_of(at(end), ",)");
    return {start, end, is_tight ? Binding::kBare : Binding::kLoose};
  }

  /// `<password>VALUE</password>`, with or without attributes and CDATA.
  std::optional<FieldValue> element_value(std::string_view name, size_t name_end) const {
    const auto is_in_tag = [](char c) { return c != '>' && c != '<'; };
    const size_t open = skip_back(offset_of(name), [](char c) { return is_letter(c) || c == ':'; });
    if (at(open - 1) != '<') return std::nullopt;
    const size_t tag_end = skip(name_end, is_in_tag, 300);
    if (at(tag_end) != '>') return std::nullopt;
    size_t begin = skip(tag_end + 1, is_blank);
    const bool is_cdata = has(begin, "<![CDATA[");
    if (is_cdata) begin += 9;
    const std::string_view rest = text_.substr(begin, kLongestFieldValue);
    const size_t size = is_cdata ? rest.find("]]>") : rest.find('<');
    if (size == kNowhere) return std::nullopt;
    const std::string closing = format("</{}>", text_.substr(open, name_end - open));
    if (!is_cdata && !has(begin + size, closing)) return std::nullopt;
    return FieldValue{begin, std::max(begin, skip_back(begin + size, is_blank)), Binding::kQuoted};
  }

  /// `--password VALUE`, `password is VALUE`, `| password | VALUE |`.
  std::optional<FieldValue> spaced_value(std::string_view name, size_t name_end,
                                         size_t start) const {
    for (const std::string_view link : {"is: ", "is ", "set to ", "| ", "│ "}) {
      if (has(start, link)) start = skip(start + link.size(), is_space_or_tab);
    }
    if (start == name_end || at(start) == '-') return std::nullopt;
    FieldValue value = quoted_value(start).value_or(FieldValue{start, word_end(start, false)});
    // Prose quotes names, where SQL quotes values.
    if (name != "PASSWORD" && !name.starts_with('-')) value.binding = Binding::kLoose;
    if (value.binding == Binding::kLoose && contains(text_of(value), " ")) return std::nullopt;
    // A help text has a description after `--password string`, and prose goes on too.
    if (name.starts_with("--") && has(value.end, " -")) value.binding = Binding::kBare;
    // In `secret sha256sum` and `password rfc2307` too, a digit proves little.
    const bool is_named = name.starts_with('-') || start > name_end + 1 || starts_line(name);
    if (value.binding == Binding::kLoose && !is_named && !has_random_run(text_of(value), 8) &&
        !ends_line(value.end)) {
      return std::nullopt;
    }
    return value;
  }

  std::optional<FieldValue> value_after(std::string_view name, size_t name_end) const {
    if (const auto element = element_value(name, name_end)) return element;
    const size_t closed = skip(
        name_end, [](char c) { return is_one_of(c, "\\\"']"); }, 3);
    if (closed > name_end && has(closed, "\r\n\r\n")) {  // A part of a multipart form.
      return FieldValue{closed + 4, word_end(closed + 4, true), Binding::kQuoted};
    }
    if (const size_t tag = skip(name_end + 6, is_blank);
        has(name_end, "</key>") && has(tag, "<string>")) {
      return element_value(text_.substr(tag + 1, 6), tag + 7);  // A property list.
    }
    const size_t sign = skip(closed, is_space_or_tab);
    if (!is_one_of(at(sign), ":=")) {
      return closed == name_end ? spaced_value(name, name_end, sign) : std::nullopt;
    }
    if (has(sign, "::") || has(sign, "==")) return std::nullopt;
    const size_t size = has(sign, "=>") || has(sign, ":=") ? 2 : 1;
    const size_t start = skip(sign + size, is_space_or_tab);
    // `password= user=x` has an empty value.
    if (at(sign) == '=' && sign == closed && start > sign + size) return std::nullopt;
    // JSON may put the value on the next line, where YAML would have another key.
    if (closed > name_end && ends_line(start)) {
      const auto below = quoted_value(skip(start, is_blank));
      if (below && at(below->end + 1) != ':') return below;
    }
    return assigned_value(name, sign, start);
  }

  /// Each cookie of a header, and none of the attributes that `Set-Cookie` adds.
  size_t read_cookies(size_t start) {
    const auto is_in_value = [](char c) { return c > ' ' && !is_one_of(c, ";\"'\\"); };
    for (size_t sign = skip(start, is_field_name_character); at(sign) == '=';) {
      const FieldValue value{sign + 1, skip(sign + 1, is_in_value, kLongestFieldValue)};
      if (has_random_run(text_of(value), 10) && !is_path_value(text_of(value))) add(value);
      start = value.end;
      if (at(start) != ';') break;
      sign = skip(skip(start + 1, is_space_or_tab), is_field_name_character);
    }
    return start;
  }

  /// `Authorization: Scheme VALUE`.
  FieldValue past_scheme(const FieldValue& value) const {
    const size_t scheme_end = skip(value.begin, is_letter, 12);
    if (scheme_end == value.begin || at(scheme_end) != ' ') return value;
    return {scheme_end + 1, word_end(scheme_end + 1, false), Binding::kLoose};
  }

  void add(const FieldValue& value) {
    edits_.push_back({value.begin, value.end, std::string(kRedacted)});
  }

  /// Gives the place to go on from.
  size_t read_field(size_t name_end) {
    const std::string_view written = name_before(name_end);
    const std::string_view name = meant_name(written);
    const CredentialKind kind = kind_of(name);
    if (kind == CredentialKind::kNone || is_in_mark(written)) return name_end;
    std::optional<FieldValue> value = value_after(written, name_end);
    if (!value) return name_end;
    const std::string lower = to_lower(name);
    if (lower.ends_with("cookie")) return std::max(name_end, read_cookies(value->begin));
    if (lower.ends_with("authorization")) value = past_scheme(*value);
    if (is_secret_value(name, kind, text_of(*value), value->binding)) {
      add(*value);
      return value->end;
    }
    // "token=token=token=..." must not be read anew from each name.
    return value->end > name_end + 256 ? value->end - 256 : name_end;
  }

  std::string_view text_;
  Edits edits_;
  std::array<std::pair<std::string_view, CredentialKind>, 32> kinds_{};
};

}  // namespace

Edits find_credential_fields(std::string_view text) { return FieldReader(text).find_all(); }

size_t open_credential_field(std::string_view text) {
  const size_t from = text.size() - std::min(text.size(), kLongestFieldValue);
  const size_t newline = text.substr(from).rfind('\n');
  return FieldReader(text).first_open_value(newline == kNowhere ? from : from + newline);
}

}  // namespace retake::normalize
