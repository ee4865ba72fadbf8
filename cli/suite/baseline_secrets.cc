// Works on the stored JSON, so that it covers every dimension without naming any.
#include "cli/suite/baseline_secrets.h"

#include <cstdlib>
#include <map>
#include <set>

#include "base/text.h"
#include "cli/suite/baseline.h"
#include "normalize/variables.h"
#include "schemas/secret_marks.h"

namespace retake::cli {
namespace {

/// The strings of a capture, by the key that they stand under.
using StringsByKey = std::map<std::string_view, std::set<std::string_view>>;

bool is_styled_line(const Json& value) { return value["text"].is_string() && value.find("styles"); }

void collect_strings(const Json& value, std::string_view key, StringsByKey& strings) {
  if (value.is_string()) strings[key].insert(value.text());
  if (is_styled_line(value)) return collect_strings(value["text"], key, strings);
  for (const Json& item : value.items()) collect_strings(item, key, strings);
  for (const JsonMember& member : value.members()) {
    collect_strings(member.value, member.key, strings);
  }
}

/// The text before, between and after the placeholders of secrets.
std::vector<std::string_view> split_at_marks(std::string_view text) {
  std::vector<std::string_view> pieces;
  for (;;) {
    const size_t begin = std::min(text.find(kRedacted), text.find(kSecretMarkStart));
    const size_t end = text.find('>', begin);
    pieces.push_back(end == std::string_view::npos ? text : text.substr(0, begin));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

/// The words that `text` has between `pieces`; none where it is not made of them.
std::vector<std::string> words_between(const std::vector<std::string_view>& pieces,
                                       std::string_view text) {
  if (!text.starts_with(pieces.front())) return {};
  text.remove_prefix(pieces.front().size());
  if (!text.ends_with(pieces.back())) return {};
  text.remove_suffix(pieces.back().size());
  std::vector<std::string> words;
  for (size_t i = 1; i < pieces.size(); ++i) {
    const size_t end = i + 1 == pieces.size() ? text.size() : text.find(pieces[i]);
    if (end == std::string_view::npos) return {};
    if (text.substr(0, end).find_first_of(" <") == std::string_view::npos) {
      words.emplace_back(text.substr(0, end));
    }
    text.remove_prefix(std::min(text.size(), end + pieces[i].size()));
  }
  return words;
}

std::vector<std::string> values_in_place_of_marks(const Json& baseline, const Json& actual) {
  constexpr size_t kMostMarkedStrings = 100;
  StringsByKey old_strings;
  StringsByKey new_strings;
  collect_strings(baseline, "", old_strings);
  collect_strings(actual, "", new_strings);
  std::vector<std::string> values;
  size_t marked = 0;
  for (const auto& [key, strings] : new_strings) {
    for (const std::string_view text : strings) {
      const std::vector<std::string_view> pieces = split_at_marks(text);
      if (pieces.size() == 1 || old_strings[key].contains(text)) continue;
      if (++marked > kMostMarkedStrings) return values;
      for (const std::string_view old_text : old_strings[key]) {
        const std::vector<std::string> words = words_between(pieces, old_text);
        if (!strings.contains(old_text)) values.insert(values.end(), words.begin(), words.end());
      }
    }
  }
  return values;
}

normalize::RunValues secrets_of_scenario(const Scenario& scenario,
                                         const std::vector<std::string>& passed_variables) {
  normalize::RunValues values{.scenario_text = to_json(scenario.document)};
  values.settings.tokens = scenario.normalization.tokens;
  std::map<std::string, std::string> inherited;
  for (const auto* names : {&scenario.inherit_environment, &passed_variables}) {
    for (const std::string& name : *names) {
      if (const char* value = std::getenv(name.c_str())) inherited[name] = value;
    }
  }
  for (const std::string& name : scenario.secret_aliases) {
    for (const auto* known : {&std::as_const(inherited), &scenario.environment}) {
      if (known->contains(name)) values.secrets[name] = known->at(name);
    }
  }
  normalize::add_secret_variables(inherited, {}, values);
  return values;
}

class BaselineCleaner {
 public:
  explicit BaselineCleaner(normalize::Normalizer normalizer) : normalizer_(std::move(normalizer)) {}

  /// The lines of the file that were changed.
  const std::set<int>& lines() const { return lines_; }

  void clean(Json& value) {
    if (value.is_string()) return replace(value, normalizer_.secrets_only(value.text()));
    clean_as_one_text(value.items());
    if (is_styled_line(value)) {
      for (const JsonMember& member : value.members()) {
        if (normalizer_.secrets_only(member.value.text()) == member.value.text()) continue;
        lines_.insert(value.line);
        value = normalizer_.secrets_only(value["text"].text());
        return;
      }
    }
    for (Json& item : value.items()) clean(item);
    for (JsonMember& member : value.members()) {
      if (member.key != "normalization") clean(member.value);
    }
  }

 private:
  static const std::string& text_of(const Json& line) {
    return is_styled_line(line) ? line["text"].text() : line.text();
  }

  /// A line loses its styles, which would no longer fit.
  void replace(Json& line, std::string_view text) {
    if (text == text_of(line)) return;
    lines_.insert(line.line);
    const int number = line.line;
    line = text;
    line.line = number;
  }

  /// A private key, or a secret on a screen, takes several lines.
  void clean_as_one_text(std::vector<Json>& items) {
    std::vector<std::string> texts;
    for (const Json& item : items) {
      if (!(item.is_string() || is_styled_line(item)) || contains(text_of(item), "\n")) return;
      texts.push_back(text_of(item));
    }
    const std::string cleaned = normalizer_.secrets_only(join(texts, "\n"));
    const std::vector<std::string_view> lines = split(cleaned, '\n');
    // Lines that were joined leave empty ones, and those after them keep their place.
    size_t same_at_end = 0;
    while (same_at_end < std::min(lines.size(), texts.size()) &&
           lines[lines.size() - 1 - same_at_end] == texts[texts.size() - 1 - same_at_end]) {
      ++same_at_end;
    }
    for (size_t i = 0; i + same_at_end < items.size(); ++i) {
      replace(items[i], i + same_at_end < lines.size() ? lines[i] : "");
    }
  }

  normalize::Normalizer normalizer_;
  std::set<int> lines_;
};

}  // namespace

std::optional<CleanedBaseline> clean_baseline(const Scenario& scenario,
                                              const std::vector<std::string>& passed_variables,
                                              const std::string& baseline_text,
                                              const std::string& actual_text) {
  constexpr JsonReadOptions kAnyProcessTree{.max_depth = 1024};
  Result<Json> baseline = parse_json(baseline_text, kAnyProcessTree);
  if (!baseline) return std::nullopt;
  normalize::RunValues values = secrets_of_scenario(scenario, passed_variables);
  // A later baseline was made by today's rules. What they find in it, its scenario once spelled.
  if ((*baseline)["schema_version"].integer() != 1) values.settings.tokens = false;
  if (contains(actual_text, kRedacted) || contains(actual_text, kSecretMarkStart)) {
    const Json actual = parse_json(actual_text, kAnyProcessTree).value_or(Json());
    for (std::string& value : values_in_place_of_marks(*baseline, actual)) {
      values.learned.push_back(std::move(value));
    }
  }
  BaselineCleaner cleaner(normalize::Normalizer::create(std::move(values)).value());
  cleaner.clean(*baseline);
  if (cleaner.lines().empty()) return std::nullopt;

  CleanedBaseline cleaned{.text = to_pretty_json(*baseline)};
  cleaned.capture = parse_baseline(scenario, cleaned.text).value_or(Capture());
  const size_t more = cleaner.lines().size() - 1;
  cleaned.warning = format(
      "the baseline holds a secret, at {}:{}{}. Whoever can read that file or its history has the "
      "secret, so replace the secret itself too",
      baseline_name(scenario), *cleaner.lines().begin(),
      more == 0 ? "" : " and on " + count_of(more, "more line"));
  return cleaned;
}

}  // namespace retake::cli
