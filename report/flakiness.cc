#include "report/flakiness.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/path.h"
#include "base/text.h"
#include "base/utf8.h"
#include "compare/compare.h"
#include "fsdiff/globs.h"
#include "normalize/characters.h"
#include "normalize/placeholders.h"
#include "report/escaping.h"
#include "report/flakiness_pattern.h"
#include "report/flakiness_times.h"
#include "schemas/capture_file.h"
#include "schemas/document/yaml.h"
#include "schemas/line_order.h"
#include "schemas/names.h"

namespace retake::report {
namespace {

/// Each line that is looked into costs the compiling of some patterns.
constexpr size_t kMostVaryingLines = 300;
constexpr size_t kMostItemsShown = 12;

/// A glob for the part of a normalized path that is given, with `*` for each placeholder and for
/// each byte that a scenario file cannot hold.
std::string glob_part(std::string_view text) {
  std::string glob;
  for (size_t at = 0; at < text.size();) {
    const size_t size = normalize::placeholder_size(text.substr(at));
    const Utf8Char next = decode_utf8(text.substr(at));
    glob += size > 0 || !next.valid ? "*" : fsdiff::escape_glob(text.substr(at, next.size));
    at += std::max(size, next.size);
  }
  return glob;
}

/// The same, with `*` for each date too.
std::string glob_for_any_date(std::string_view text) {
  std::string glob;
  size_t done = 0;
  for (const TimeWords& words : find_time_words(text, true)) {
    if (!words.holds_date) continue;
    glob += glob_part(text.substr(done, words.begin - done)) + "*";
    done = words.end;
  }
  return glob + glob_part(text.substr(done));
}

/// A glob without a slash or a root's label would match in every folder.
std::string anchored_glob(std::string glob) {
  return contains(glob, "/") || glob.starts_with("root_") ? std::move(glob) : "/" + glob;
}

/// A glob for two names that differ in dates, or in one generated word of their last part, else "".
std::string glob_for_both(std::string_view a, std::string_view b) {
  using normalize::is_alphanumeric;
  if (glob_for_any_date(a) == glob_for_any_date(b)) return anchored_glob(glob_for_any_date(a));
  if (parent_path(a) != parent_path(b)) return "";
  size_t head = normalize::skip_back_while(
      a, std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin(), is_alphanumeric);
  const size_t shared =
      std::mismatch(a.rbegin(), a.rend() - head, b.rbegin(), b.rend() - head).first - a.rbegin();
  size_t tail = normalize::skip_while(a, a.size() - shared, is_alphanumeric);
  // Where the seconds differ, the minutes will.
  for (const TimeWords& words : find_time_words(a, true)) {
    if (words.begin < head && head < words.end) head = words.begin;
    if (words.begin < tail && tail < words.end) tail = words.end;
  }
  const bool keeps_nothing =
      tail == a.size() && (head == 0 || a[head - 1] == '/' || a[head - 1] == ':');
  if (keeps_nothing && a.size() != b.size()) return "";
  const std::string middle = keeps_nothing ? std::string(a.size() - head, '?') : "*";
  return anchored_glob(glob_for_any_date(a.substr(0, head)) + middle +
                       glob_for_any_date(a.substr(tail)));
}

class VariationFinder {
 public:
  explicit VariationFinder(const Ignored& ignored) : ignored_(ignored) {}

  void add(const Capture& first, const Capture& other) {
    const compare::Comparison comparison = compare::compare(first, other, ignored_);
    const std::set<Dimension> reordered = find_reordered(first, other, comparison);
    std::map<std::string, compare::Verdict> lone_files;
    for (const compare::Difference& difference : comparison.differences) {
      if (reordered.contains(difference.dimension)) continue;
      if (!difference.path.empty() && difference.verdict != compare::Verdict::kChanged) {
        lone_files.emplace(difference.path, difference.verdict);
      } else if (difference.hunks.empty()) {
        add_value(difference);
      } else {
        add_text(difference);
      }
    }
    add_lone_files(lone_files);
  }

  Variation finish() {
    const std::vector<SuggestedFix>& of_lines = lines_.fixes();
    result_.fixes.insert(result_.fixes.begin(), of_lines.begin(), of_lines.end());
    return std::move(result_);
  }

 private:
  void add_fix(SuggestedFix::Kind kind, std::string_view value) {
    const SuggestedFix fix{kind, std::string(value), ""};
    if (std::count(result_.fixes.begin(), result_.fixes.end(), fix) == 0) {
      result_.fixes.push_back(fix);
    }
  }

  void add_item(const std::string& place, std::vector<std::string> values, bool fixed) {
    const auto [known, is_new] = items_.emplace(place, result_.items.size());
    if (is_new) result_.items.push_back({place, std::move(values), fixed});
    result_.items[known->second].fixed &= fixed;
  }

  static std::string place_of(const compare::Difference& difference) {
    const bool speaks_for_itself = difference.dimension == Dimension::kTerminal ||
                                   difference.dimension == Dimension::kFilesystem;
    return speaks_for_itself ? difference.place
                             : format("{} {}", name_of(difference.dimension), difference.place);
  }

  std::set<Dimension> find_reordered(const Capture& first, const Capture& other,
                                     const compare::Comparison& comparison) {
    const std::vector<Dimension> ordered = {Dimension::kTerminal, Dimension::kProtocol,
                                            Dimension::kProcess, Dimension::kShim};
    Capture unordered = other;
    unordered.normalization.unordered = ordered;
    const compare::Comparison sorted = compare::compare(first, unordered, ignored_);
    std::set<Dimension> reordered;
    for (const Dimension dimension : ordered) {
      const compare::Verdict verdict = comparison.of(dimension);
      if (verdict == compare::Verdict::kUnchanged || verdict > compare::Verdict::kChanged) continue;
      if (sorted.of(dimension) != compare::Verdict::kUnchanged) continue;
      reordered.insert(dimension);
      add_fix(SuggestedFix::Kind::kUnordered, unordered_name_of(dimension));
      add_item(format("the order in {}", name_of(dimension)), {}, true);
    }
    return reordered;
  }

  /// Leaves a file's content out, where nothing narrower will do.
  bool skip_content(const compare::Difference& difference) {
    if (difference.path.empty()) return false;
    add_fix(SuggestedFix::Kind::kNamesOnly, anchored_glob(glob_for_any_date(difference.path)));
    return true;
  }

  void add_value(const compare::Difference& difference) {
    constexpr std::string_view kCursor = ", cursor";
    const std::string& place = difference.place;
    // The cursor moves with the length of a value that is then masked.
    if (place.ends_with(kCursor) &&
        reconciled_.contains(place.substr(0, place.size() - kCursor.size()))) {
      return;
    }
    const bool is_link = difference.expected.text().starts_with("symlink to ");
    const bool fixed =
        (is_link && lines_.reconcile(difference.expected.text(), difference.actual.text())) ||
        skip_content(difference);
    const auto shown = [](const Json& value) { return value.is_null() ? "none" : value.text(); };
    add_item(place_of(difference), {shown(difference.expected), shown(difference.actual)}, fixed);
  }

  bool reconcile(Dimension dimension, const Line& a, const Line& b) {
    constexpr std::string_view kBody = "  | ";
    if (a.text == b.text || ++lines_tried_ > kMostVaryingLines) return false;
    // A message's body, and a member in the listing of an archive, are normalized before the
    // indent.
    const bool has_bodies =
        dimension == Dimension::kProtocol || dimension == Dimension::kFilesystem;
    if (has_bodies && a.text.starts_with(kBody) && b.text.starts_with(kBody)) {
      return lines_.reconcile(a.text.substr(kBody.size()), b.text.substr(kBody.size()));
    }
    if (dimension != Dimension::kProtocol || !a.text.starts_with("  ")) {
      return lines_.reconcile(a.text, b.text);
    }
    const size_t colon = a.text.find(':');
    if (colon == std::string::npos || !b.text.starts_with(a.text.substr(0, colon + 1)))
      return false;
    add_fix(SuggestedFix::Kind::kHeader, trim(std::string_view(a.text).substr(0, colon)));
    return true;
  }

  /// Says whether the lines differ in their styles alone.
  bool add_styles(const std::string& place, const Line& a, const Line& b) {
    if (a.text != b.text || a.styles == b.styles) return false;
    const auto shown = [](const Line& line) {
      const std::string styles = styles_text(line);
      return format("{}  ({})", line.text, styles.empty() ? "no style" : styles);
    };
    add_fix(SuggestedFix::Kind::kNotCompared, "styles");
    add_item("the style of " + place, {shown(a), shown(b)}, true);
    return true;
  }

  void add_text(const compare::Difference& difference) {
    for (const compare::Hunk& hunk : difference.hunks) {
      for (const compare::HunkPart& part : compare::parts_of(hunk))
        add_changed_lines(difference, part);
    }
  }

  void add_changed_lines(const compare::Difference& difference, const compare::HunkPart& part) {
    const std::span<const compare::DiffLine> a = part.removed;
    const std::span<const compare::DiffLine> b = part.added;
    for (size_t i = 0; i < std::min(std::max(a.size(), b.size()), kMostVaryingLines + 1); ++i) {
      const std::string place =
          format("{}, line {}", place_of(difference), part.expected_start + 1 + i);
      if (a.size() == b.size() && add_styles(place, a[i].line, b[i].line)) continue;
      const bool reconciled =
          a.size() == b.size() && reconcile(difference.dimension, a[i].line, b[i].line);
      if (reconciled) reconciled_.insert(difference.place);
      add_item(place,
               {i < a.size() ? a[i].line.text : "(no such line)",
                i < b.size() ? b[i].line.text : "(no such line)"},
               reconciled || skip_content(difference));
    }
  }

  /// Files that only one of the two runs changed.
  void add_lone_files(const std::map<std::string, compare::Verdict>& files) {
    for (const auto& [path, verdict] : files) {
      if (ignored_files_.selects(path, false)) continue;
      std::string glob;
      std::vector<std::string> names = {path};
      for (auto other = files.upper_bound(path); other != files.end() && glob.empty(); ++other) {
        if (other->second != verdict) glob = glob_for_both(path, other->first);
        if (!glob.empty()) names.push_back(other->first);
      }
      if (glob.empty()) {
        glob = anchored_glob(glob_for_any_date(path));
        names.emplace_back("(not in every run)");
      }
      ignored_files_.add(glob);
      add_fix(SuggestedFix::Kind::kIgnore, glob);
      add_item("file " + glob, std::move(names), true);
      if (result_.fixes.size() > kMostVaryingLines) return;
    }
  }

  const Ignored& ignored_;
  Variation result_;
  std::map<std::string, size_t> items_;
  std::set<std::string> reconciled_;
  LineFixes lines_;
  size_t lines_tried_ = 0;
  fsdiff::Globs ignored_files_;
};

/// Two values cut to the part where they differ.
std::vector<std::string> around_difference(std::vector<std::string> values) {
  constexpr size_t kWidth = 160;
  if (values.size() != 2) return values;
  const size_t split =
      std::mismatch(values[0].begin(), values[0].end(), values[1].begin(), values[1].end()).first -
      values[0].begin();
  const size_t begin = split > kWidth / 2 ? split - kWidth / 4 : 0;
  for (std::string& value : values) {
    value = format("{}{}{}", begin > 0 ? "…" : "", value.substr(begin, kWidth),
                   value.size() > begin + kWidth ? "…" : "");
  }
  return values;
}

/// The value at dotted `keys`, which is added as a null where it is missing.
Json& member_at(Json& object, std::string_view keys) {
  Json* value = &object;
  for (const std::string_view key : split(keys, '.')) {
    Json* found = value->find(key);
    value = found != nullptr ? found : &value->set(key, Json());
  }
  return *value;
}

}  // namespace

Variation find_variation(const std::vector<const Capture*>& captures, const Ignored& ignored) {
  VariationFinder finder(ignored);
  for (size_t i = 1; i < captures.size(); ++i) finder.add(*captures[0], *captures[i]);
  return finder.finish();
}

std::string variation_text(const Variation& variation, const std::string& indent) {
  std::string text;
  for (size_t i = 0; i < std::min(variation.items.size(), kMostItemsShown); ++i) {
    const Variation::Item& item = variation.items[i];
    text += printable(item.place) + " varies\n";
    for (const std::string& value : around_difference(item.values)) {
      text += format("  | {}\n", printable(value));
    }
  }
  if (variation.items.size() > kMostItemsShown) {
    text += format("and {}\n", count_of(variation.items.size() - kMostItemsShown, "more place"));
  }
  if (!variation.fixes.empty()) {
    Json additions = Json::object();
    apply_fixes(variation.fixes, additions);
    text += "If that is no change in behaviour, add to the scenario:\n" +
            safe_lines(to_yaml(additions), "  ");
  }
  const auto open = std::find_if(variation.items.begin(), variation.items.end(),
                                 [](const Variation::Item& item) { return !item.fixed; });
  if (open != variation.items.end()) {
    text += format(
        "No rule was found for {}. Write one under `normalization.patterns`, or blank a part of "
        "the screen with `terminal.mask`.\n",
        printable(open->place));
  }
  return text.empty() ? text : safe_lines(text, indent);
}

std::string_view key_of(SuggestedFix::Kind kind) {
  constexpr std::string_view kKeys[] = {"normalization.presets",   "normalization.patterns",
                                        "filesystem_names_only",   "filesystem_ignore",
                                        "normalization.unordered", "normalization.headers",
                                        "compare.ignore"};
  return kKeys[static_cast<size_t>(kind)];
}

void apply_fixes(const std::vector<SuggestedFix>& fixes, Json& scenario) {
  for (const SuggestedFix& fix : fixes) {
    Json& list = member_at(scenario, key_of(fix.kind));
    Json item = fix.value;
    if (fix.kind == SuggestedFix::Kind::kPattern) {
      item = Json::object({{"pattern", fix.value}, {"replacement", fix.replacement}});
    }
    if (std::count(list.items().begin(), list.items().end(), item) == 0) list.push(std::move(item));
  }
}

}  // namespace retake::report
