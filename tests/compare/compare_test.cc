#include "compare/compare.h"

#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "base/text.h"
#include "compare/line_diff.h"
#include "schemas/names.h"

namespace retake::compare {
namespace {

FileState text_file(const std::string& text) {
  return {.mode = 0644, .size = text.size(), .sha256 = "of " + text, .text = split_lines(text)};
}

Capture full_capture() {
  const TerminalCapture terminal{
      {{"error: no", {{0, 5, "red"}}}}, {{"s", {}, {}, {{"row"}}}}, {"raw mode"}};
  const std::vector<FileEffect> effects = {{"a", text_file("1\n"), text_file("2\n")}};
  const Access access{"write", "/x"};
  return {.exit = {.code = 0},
          .terminal = terminal,
          .streams = Streams{{"out", ""}, {"err", ""}},
          .commands = {{"ls", {.code = 0}, {{"a", ""}, {}}, terminal, effects}},
          .checkpoints = {{"saved", effects}},
          .filesystem_effects = effects,
          .protocol_events =
              {{.protocol = "http", .direction = "request", .path = "/a", .headers = {{"a", "1"}}},
               {.protocol = "http", .direction = "response", .data = "x"}},
          .processes = {ProcessNode{.command = {"sh"}, .children = {{.command = {"a b"}}}},
                        {{"sleep"}},
                        {{"db", "lost"}}},
          .shim_calls = {{"git", {"status"}, "/"}},
          .accesses = {access},
          .findings = {{"rule", Finding::Severity::kLow, "text", {"sh"}, access}}};
}

Capture printing(const std::string& text) { return {.streams = Streams{split_lines(text), {}}}; }

using Change = std::function<void(Capture&)>;
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a statement.
#define CHANGE(statement)                        \
  {                                              \
#statement, [](Capture & c) { c.statement; } \
  }

void expect_caught(Dimension dimension,
                   const std::vector<std::pair<std::string, Change>>& changes) {
  for (const auto& [name, change] : changes) {
    Capture changed = full_capture();
    change(changed);
    for (const Comparison& result :
         {compare(full_capture(), changed), compare(changed, full_capture())}) {
      EXPECT_EQ(result.status(), Status::kFailed) << name;
      for (const Dimension other : kDimensions) {
        EXPECT_EQ(result.of(other) != Verdict::kUnchanged, other == dimension) << name;
      }
    }
    EXPECT_EQ(compare(full_capture(), changed, {{dimension}}).status(), Status::kPassed) << name;
    EXPECT_EQ(compare(changed, changed).status(), Status::kPassed) << name;
  }
}

TEST(Compare, CatchesAnySingleChangeInItsOwnDimension) {
  expect_caught(
      Dimension::kTerminal,
      {CHANGE(terminal->transcript[0].text += " "), CHANGE(terminal->transcript[0].styles[0].end++),
       CHANGE(terminal->transcript.emplace_back()), CHANGE(terminal->screens[0].name = "t"),
       CHANGE(terminal->screens[0].cursor.row++), CHANGE(terminal->screens[0].size.rows++),
       CHANGE(terminal->screens[0].lines.clear()), CHANGE(terminal->state.clear()),
       CHANGE(terminal.reset()), CHANGE(streams->out.pop_back()), CHANGE(streams->err[0] += "\r"),
       CHANGE(commands[0].streams.out.clear()), CHANGE(commands[0].terminal->state.clear())});
  expect_caught(Dimension::kExit,
                {CHANGE(exit.code = 1), CHANGE(exit.code.reset()), CHANGE(exit.signal = 9),
                 CHANGE(exit.reason = ExitReason::kStopped), CHANGE(exit.limit = "memory_mb"),
                 CHANGE(commands[0].exit.code = 2), CHANGE(commands.push_back({"true"}))});
  expect_caught(
      Dimension::kFilesystem,
      {CHANGE(filesystem_effects[0].path = "b"), CHANGE(filesystem_effects[0].before.reset()),
       CHANGE(filesystem_effects[0].after.reset()), CHANGE(filesystem_effects[0].after->mode = 0),
       CHANGE(filesystem_effects[0].after->size = 9),
       CHANGE(filesystem_effects[0].after->sha256 = ""),
       CHANGE(filesystem_effects[0].after->text->pop_back()),
       CHANGE(filesystem_effects[0].after->text.reset()),
       CHANGE(filesystem_effects[0].after->type = FileType::kOther),
       CHANGE(filesystem_effects[0].after->symlink_target = "x"),
       CHANGE(filesystem_effects[0].before->unreadable = true), CHANGE(checkpoints[0].name = "x"),
       CHANGE(checkpoints[0].filesystem_effects.clear()),
       CHANGE(commands[0].filesystem_effects.clear())});
  expect_caught(
      Dimension::kProtocol,
      {CHANGE(protocol_events[0].protocol = "x"), CHANGE(protocol_events[0].direction = "x"),
       CHANGE(protocol_events[0].method = "x"), CHANGE(protocol_events[0].scheme = "x"),
       CHANGE(protocol_events[0].host = "x"), CHANGE(protocol_events[0].path = "x"),
       CHANGE(protocol_events[0].query = "x"), CHANGE(protocol_events[0].status = 1),
       CHANGE(protocol_events[0].headers.clear()), CHANGE(protocol_events[0].frame = "x"),
       CHANGE(protocol_events[1].data += "\n"),
       CHANGE(protocol_events[0].outcome = EventOutcome::kUnmatched)});
  expect_caught(
      Dimension::kProcess,
      {CHANGE(processes.tree->children[0].command = split_lines("a\nb")),
       CHANGE(processes.tree->code = 1), CHANGE(processes.tree->signal = 9),
       CHANGE(processes.tree->forked_only = true), CHANGE(processes.tree->execs.push_back({"x"})),
       CHANGE(processes.tree->children.clear()), CHANGE(processes.leftovers.clear()),
       CHANGE(processes.services[0].event = "x")});
  expect_caught(Dimension::kShim,
                {CHANGE(shim_calls[0].name = "x"), CHANGE(shim_calls[0].arguments.emplace_back()),
                 CHANGE(shim_calls[0].working_directory = "x"),
                 CHANGE(shim_calls[0].outcome = EventOutcome::kUnmatched)});
  expect_caught(
      Dimension::kAccess,
      {CHANGE(accesses[0].kind = "x"), CHANGE(accesses[0].target = "x"),
       CHANGE(accesses[0].to = "x"), CHANGE(accesses[0].refused = true),
       CHANGE(findings[0].rule = "x"), CHANGE(findings[0].severity = Finding::Severity::kHigh),
       CHANGE(findings[0].message = "x"), CHANGE(findings[0].process.clear()),
       CHANGE(findings[0].access.reset())});
}
#undef CHANGE

TEST(Compare, LeavesOutStylesAndOrderOnlyWhereAsked) {
  Capture changed = full_capture();
  changed.terminal->transcript[0].styles.clear();
  EXPECT_EQ(compare(full_capture(), changed, {.styles = true}).status(), Status::kPassed);
  changed = full_capture();
  std::swap(changed.protocol_events[0], changed.protocol_events[1]);
  EXPECT_EQ(compare(full_capture(), changed).of(Dimension::kProtocol), Verdict::kChanged);
  changed.normalization.unordered = {Dimension::kProtocol};
  EXPECT_EQ(compare(full_capture(), changed).status(), Status::kPassed);
}

TEST(Compare, NeverTakesTruncatedOrUnknownForEqual) {
  Capture cut = printing("one\ntw");
  cut.truncations = {{Dimension::kTerminal, "output_bytes"}};
  EXPECT_EQ(compare(cut, cut).verdict, Verdict::kTruncated);
  EXPECT_EQ(compare(printing("one\ntwo\nthree\n"), cut).status(), Status::kInconclusive);
  EXPECT_EQ(compare(printing("ONE\ntwo\n"), cut).of(Dimension::kTerminal), Verdict::kChanged);
  EXPECT_EQ(compare(printing("one"), cut).of(Dimension::kTerminal), Verdict::kChanged);

  Capture doubtful = printing("x");
  doubtful.residual_unknowns = {{"filesystem", "cannot read"}};
  EXPECT_EQ(compare(doubtful, doubtful).of(Dimension::kFilesystem), Verdict::kUnknown);
  EXPECT_EQ(compare(doubtful, printing("y")).status(), Status::kFailed);
  doubtful.residual_unknowns = {{"clock", "inexact"}};
  EXPECT_EQ(compare(doubtful, doubtful).verdict, Verdict::kUnknown);
}

TEST(Compare, MissesNoFileButThoseThatCouldNotBeRead) {
  const Capture whole{.filesystem_effects = {{"d/a", std::nullopt, text_file("1")}}};
  const auto against = [&](const std::string& path) {
    return compare(whole, {.residual_unknowns = {{"filesystem", "it is closed", path}}})
        .of(Dimension::kFilesystem);
  };
  EXPECT_EQ(against("."), Verdict::kUnknown);
  EXPECT_EQ(against("d"), Verdict::kUnknown);
  EXPECT_EQ(against("other"), Verdict::kRemoved);
  const Capture over_budget{.truncations = {{Dimension::kFilesystem, "file_bytes"}}};
  EXPECT_EQ(compare(whole, over_budget).of(Dimension::kFilesystem), Verdict::kRemoved);
}

TEST(Compare, WritesEachRunOfChangedLinesAsJson) {
  Capture actual = printing("a\nB\xff\nc");
  actual.filesystem_effects = {{"new", std::nullopt, FileState()}};
  const Json json = to_json(compare(printing("a\nb\nc"), actual));
  EXPECT_EQ(json["status"].text(), "changed");
  EXPECT_EQ(json["filesystem"].text(), "added");
  EXPECT_EQ(retake::to_json(json["differences"].items().at(0)),
            retake::to_json(
                *parse_json(R"({"dimension": "terminal", "place": "stdout", "status": "changed",
              "expected": ["b"], "actual": ["B<0xFF>"], "expected_line": 2, "actual_line": 2})")));
}

TEST(Compare, HoldsAVersion2CaptureOnlyToWhatItHas) {
  Capture ours{
      .terminal = TerminalCapture{{{"hi"}}, {{"final"}}, {}},
      .filesystem_effects = {{"root_0:d/l", std::nullopt,
                              FileState{.type = FileType::kSymlink, .symlink_target = "../a"}}},
      .protocol_events = {
          {.protocol = "http", .direction = "request", .query = "q", .data = "body"}}};
  Capture theirs = ours;
  theirs.from_rea_v2 = true;
  theirs.terminal->screens.clear();
  theirs.filesystem_effects[0].after->symlink_target = "a";
  theirs.protocol_events = {
      {.protocol = "http", .direction = "request", .data = "<redacted-request-body>"}};
  EXPECT_EQ(compare(theirs, ours).of(Dimension::kProcess), Verdict::kUnknown);
  EXPECT_EQ(compare(theirs, ours, {{Dimension::kProcess}}).status(), Status::kPassed);
  ours.protocol_events[0].data = "";
  EXPECT_EQ(compare(theirs, ours).of(Dimension::kProtocol), Verdict::kChanged);
}

size_t longest_common(const std::vector<LineView>& a, const std::vector<LineView>& b) {
  std::vector<size_t> row(b.size() + 1);
  for (const LineView& line : a) {
    const std::vector<size_t> above = row;
    for (size_t j = 0; j < b.size(); ++j) {
      row[j + 1] = line == b[j] ? above[j] + 1 : std::max(row[j], above[j + 1]);
    }
  }
  return row.back();
}

TEST(LineDiff, HunksTurnOneSideIntoTheOtherInTheFewestSteps) {
  std::mt19937 random(1);
  const std::string_view letters = "abcdefgh";
  for (int round = 0; round < 300; ++round) {
    // The last round passes the bound on the search.
    const bool huge = round == 299;
    std::vector<LineView> sides[2];
    for (std::vector<LineView>& side : sides) {
      side.resize(huge ? 5000 : random() % 30);
      for (LineView& line : side)
        line.text = letters.substr(random() % (1 + round % 8 + 4 * huge), 1);
    }
    std::vector<LineView> patched;
    size_t next = 0;
    size_t removed = 0;
    const std::vector<Hunk> hunks = diff_lines(sides[0], sides[1]);
    for (const Hunk& hunk : hunks) {
      while (next < hunk.expected_start) patched.push_back(sides[0][next++]);
      ASSERT_EQ(patched.size(), hunk.actual_start);
      for (const DiffLine& line : hunk.lines) {
        ASSERT_TRUE(line.kind == DiffLine::Kind::kAdded || sides[0][next++].text == line.line.text);
        if (line.kind != DiffLine::Kind::kRemoved) patched.push_back({line.line.text});
        removed += line.kind == DiffLine::Kind::kRemoved ? 1 : 0;
      }
    }
    while (next < sides[0].size()) patched.push_back(sides[0][next++]);
    ASSERT_TRUE(patched == sides[1]) << round;
    EXPECT_TRUE(huge || sides[0].size() - removed == longest_common(sides[0], sides[1])) << round;
  }
}

}  // namespace
}  // namespace retake::compare
