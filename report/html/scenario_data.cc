#include "report/html/scenario_data.h"

#include <algorithm>

#include "base/text.h"
#include "compare/line_diff.h"
#include "pty/playback.h"
#include "report/html/player_data.h"
#include "report/sections.h"
#include "schemas/capture_file.h"
#include "schemas/names.h"

namespace retake::report {
namespace {

/// How much of a run goes into the page.
struct RunAllowance {
  size_t pictures;
  size_t lines;  ///< Of each text.
  size_t items;  ///< Of screens, files and differences.
};
constexpr RunAllowance kAllowanceOfPass{40, 200, 20};
constexpr RunAllowance kAllowanceOfFailure{400, 2000, 200};
constexpr RunAllowance kAllowanceOfCapture{2000, 100'000, 10'000};

std::string printable_lines(std::string_view text) {
  std::vector<std::string> lines = split_lines(text);
  for (std::string& line : lines) line = printable(line);
  return join(lines, "\n");
}

/// Appends `make(item)` for the first `most` items, and a note in `omissions` for the rest.
template <typename Items, typename Make>
Json first_items(const Items& items, size_t most, const char* noun, Json& omissions, Make make) {
  Json list = Json::array();
  for (size_t index = 0; index < std::min(items.size(), most); ++index)
    list.push(make(items[index]));
  if (items.size() > most) omissions.push(count_of(items.size() - most, noun) + " left out");
  return list;
}

/// The start and the end of a long text.
Json panel_data(const Panel& panel, size_t most_lines, LineData& lines) {
  Json data = Json::object({{"name", printable(panel.name)}});
  if (panel.screen != nullptr) {
    data.set("screen", lines.screen(*panel.screen, nullptr, false));
    return data;
  }
  Json& shown = data.set("lines", Json::array());
  const size_t skipped = panel.lines.size() - std::min(panel.lines.size(), most_lines);
  for (size_t index = 0; index < panel.lines.size(); ++index) {
    if (index == most_lines / 2 && skipped > 0) {
      const std::string note = format("[{} left out]", count_of(skipped, "line"));
      shown.push(
          lines.line({note, {{0, static_cast<std::uint32_t>(note.size()), "reverse faint"}}}));
      index += skipped;
    }
    shown.push(lines.line(panel.lines[index]));
  }
  return data;
}

std::vector<compare::LineView> views_of_file(const std::optional<FileState>& state) {
  std::vector<compare::LineView> views;
  if (!state || !state->text) return views;
  for (const std::string& line : *state->text) views.push_back({line});
  if (!views.empty() && views.back().text.empty()) views.pop_back();
  return views;
}

Json file_data(const FileChange& change, LineData& lines) {
  const auto& [path, before, after] = *change.effect;
  const bool both_known = (!before || before->text) && (!after || after->text);
  Json data = Json::object({{"summary", printable(change.summary)}});
  data.set("rows", both_known ? lines.hunks(compare::diff_lines(views_of_file(before),
                                                                views_of_file(after)))
                              : Json::array());
  return data;
}

Json run_data(const Capture& capture, RunAllowance allowance, LineData& lines) {
  Json omissions = Json::array();
  Json data = Json::object({{"exit", printable(exit_phrase(capture.exit))}});
  data.set("moments", player_data(capture, allowance.pictures, lines));
  data.set("panels", first_items(panels_of(capture), allowance.items, "panel", omissions,
                                 [&](const Panel& panel) {
                                   return panel_data(panel, allowance.lines, lines);
                                 }));
  data.set("files",
           first_items(file_changes_of(capture), allowance.items, "file", omissions,
                       [&](const FileChange& change) { return file_data(change, lines); }));
  Json sections = Json::array();
  for (const Section& section : sections_of(capture)) {
    sections.push(Json::object({{"title", section.title}}))
        .set("lines", first_items(section.lines, allowance.lines, "line", omissions, printable));
  }
  data.set("listings", std::move(sections));
  data.set("omissions", std::move(omissions));
  return data;
}

/// The screen that a place such as "screen edited" names.
const Screen* screen_at(const std::string& place, const Capture& capture) {
  if (!capture.terminal) return nullptr;
  for (const Screen& screen : capture.terminal->screens) {
    if (place == "screen " + screen.name) return &screen;
  }
  return nullptr;
}

Json value_text(const Json& value) {
  if (value.is_null()) return {};
  return printable_lines(value.is_string() ? value.text()
                                           : std::string(trim(to_pretty_json(value))));
}

struct ComparedRuns {
  const Capture& expected;
  const Capture& actual;
  bool compare_styles;
};

Json difference_data(const compare::Difference& difference, const ComparedRuns& runs,
                     LineData& lines) {
  Json data = Json::object({{"dimension", name_of(difference.dimension)},
                            {"place", printable(difference.place)},
                            {"verdict", name_of(difference.verdict)}});
  const Screen* const expected = screen_at(difference.place, runs.expected);
  const Screen* const actual = screen_at(difference.place, runs.actual);
  if (difference.dimension == Dimension::kTerminal && expected != nullptr && actual != nullptr) {
    data.set("screens", Json::array({lines.screen(*expected, actual, runs.compare_styles),
                                     lines.screen(*actual, expected, runs.compare_styles)}));
  } else if (!difference.hunks.empty()) {
    data.set("rows", lines.hunks(difference.hunks));
  } else {
    data.set("values",
             Json::array({value_text(difference.expected), value_text(difference.actual)}));
  }
  return data;
}

void add_comparison(Json& data, const ScenarioResult& result, const Capture& actual,
                    LineData& lines) {
  if (result.expected.empty()) return;
  Result<Capture> expected = parse_capture(result.expected, result.baseline_path);
  if (!expected) return;
  pty::draw_missing_terminal(*expected);
  const compare::Comparison comparison = compare::compare(*expected, actual, result.ignored);
  const ComparedRuns runs{*expected, actual, !result.ignored.styles};
  Json differences = first_items(comparison.differences, kAllowanceOfFailure.items, "difference",
                                 *data.find("notes"), [&](const compare::Difference& difference) {
                                   return difference_data(difference, runs, lines);
                                 });
  data.set("differences", std::move(differences));
}

Json problems_data(const std::vector<Problem>& problems) {
  Json list = Json::array();
  for (const Problem& problem : problems) {
    const std::string place = problem.place.file.empty() ? "" : to_string(problem.place);
    list.push(Json::object({{"place", printable(place)},
                            {"summary", printable(problem.summary)},
                            {"detail", printable_lines(problem.detail)}}));
  }
  return list;
}

}  // namespace

Json scenario_data(const ScenarioResult& result, bool with_run) {
  Json data = Json::object();
  const std::pair<const char*, const std::string&> texts[] = {{"description", result.description},
                                                              {"diff", result.diff},
                                                              {"rerun", result.rerun_command},
                                                              {"accept", result.accept_command}};
  for (const auto& [key, text] : texts) {
    if (!text.empty()) data.set(key, printable_lines(text));
  }
  data.set("problems", problems_data(result.problems));
  Json& notes = data.set("notes", Json::array());
  for (const std::string& note : result.notes) notes.push(printable_lines(note));
  if (result.actual.empty()) return data;

  const Result<Capture> actual = with_run
                                     ? parse_capture(result.actual, result.path)
                                     : fail(Status::kPassed, "the page has reached its size limit");
  if (!actual) {
    notes.push("The run is not shown: " + printable_lines(actual.error().message));
    return data;
  }
  LineData lines;
  add_comparison(data, result, *actual, lines);
  const bool passed = status_of(result.outcome) == Status::kPassed;
  data.set("run", run_data(*actual, passed ? kAllowanceOfPass : kAllowanceOfFailure, lines));
  data.set("styles", lines.styles());
  return data;
}

Json capture_data(const Capture& capture) {
  LineData lines;
  Json data = Json::object({{"problems", Json::array()}, {"notes", Json::array()}});
  data.set("run", run_data(capture, kAllowanceOfCapture, lines));
  data.set("styles", lines.styles());
  return data;
}

}  // namespace retake::report
