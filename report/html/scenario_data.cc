#include "report/html/scenario_data.h"

#include <algorithm>

#include "base/text.h"
#include "compare/explanation.h"
#include "compare/line_diff.h"
#include "pty/playback.h"
#include "report/html/player_data.h"
#include "report/screen_diff.h"
#include "report/sections.h"
#include "schemas/capture_file.h"
#include "schemas/names.h"

namespace retake::report {
namespace {

/// How much of a run goes into the page.
struct RunAllowance {
  TimelineLimits timeline;
  size_t lines;  ///< Of each text.
  size_t items;  ///< Of screens, files and differences.
};
constexpr RunAllowance kAllowanceOfPass{{40, 1000}, 200, 20};
constexpr RunAllowance kAllowanceOfFailure{{400, 5000}, 2000, 200};
constexpr RunAllowance kAllowanceOfCapture{{2000, 20'000}, 100'000, 10'000};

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
    data.set("screen", lines.screen(*panel.screen));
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
  const std::vector<compare::Hunk> hunks =
      both_known ? compare::diff_lines(views_of_file(before), views_of_file(after))
                 : std::vector<compare::Hunk>();
  std::vector<const compare::Hunk*> all;
  all.reserve(hunks.size());
  for (const compare::Hunk& hunk : hunks) all.push_back(&hunk);
  data.set("rows", lines.hunks(all));
  return data;
}

Json run_data(const Capture& capture, RunAllowance allowance, LineData& lines) {
  Json omissions = Json::array();
  Json data = Json::object({{"exit", printable(exit_phrase(capture.exit))}});
  data.set("playback", player_data(capture, allowance.timeline, lines));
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

Json value_text(const Json& value) {
  if (value.is_null()) return {};
  return printable_lines(value.is_string() ? value.text()
                                           : std::string(trim(to_pretty_json(value))));
}

Json texts_data(const std::vector<std::string>& texts, Json& omissions) {
  return first_items(texts, kAllowanceOfFailure.items, "place", omissions, printable);
}

Json cause_data(const compare::Cause& cause, Json& omissions, LineData& lines) {
  const compare::Difference& difference = *cause.difference;
  Json data = Json::object({{"dimension", name_of(difference.dimension)},
                            {"place", printable(cause.place())},
                            {"verdict", name_of(difference.verdict)}});
  data.set("alsoIn", texts_data(cause.also_in, omissions));
  if (difference.screens) {
    data.set("screens", lines.screens(*difference.screens));
    data.set("notes", texts_data(screen_notes(cause), omissions));
    data.set("cursorMoved", cause.cursor_moved);
  } else if (!difference.hunks.empty()) {
    data.set("rows", lines.hunks(cause.hunks));
  } else {
    data.set("values",
             Json::array({value_text(difference.expected), value_text(difference.actual)}));
  }
  return data;
}

void add_comparison(Json& data, const ScenarioResult& result, const Capture& actual,
                    LineData& lines) {
  if (result.expected.empty() || result.comparison.empty()) return;
  Result<Capture> expected = parse_capture(result.expected, result.baseline_path);
  if (!expected) return;
  pty::draw_missing_terminal(*expected);
  expected->normalization.unordered = actual.normalization.unordered;
  const compare::Comparison comparison = compare::compare(*expected, actual, result.ignored);
  // The result may be about something else, such as two repeats. Its own text then explains it.
  if (to_json(compare::to_json(comparison)) != result.comparison) return;
  const compare::Explanation explanation = compare::explain(comparison);
  Json notes = *data.find("notes");
  for (const std::string& limitation : comparison.limitations) notes.push(printable(limitation));
  data.set("differences", first_items(explanation.causes, kAllowanceOfFailure.items, "difference",
                                      notes, [&](const compare::Cause& cause) {
                                        return cause_data(cause, notes, lines);
                                      }));
  data.set("notReached", texts_data(explanation.not_reached, notes));
  data.set("notes", std::move(notes));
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
