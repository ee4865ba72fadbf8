#include <gtest/gtest.h>

#include <cstdlib>
#include <random>

#include "base/os/files.h"
#include "base/text.h"
#include "base/utf8.h"
#include "schemas/capture_file.h"
#include "schemas/document/yaml.h"
#include "schemas/names.h"
#include "schemas/policy.h"
#include "schemas/tables.h"

namespace retake {
namespace {

class RandomCaptures {
 public:
  explicit RandomCaptures(unsigned seed) : engine_(seed) {}

  size_t below(size_t limit) { return engine_() % limit; }

  std::string bytes() {
    constexpr std::string_view kPieces[] = {
        "a",  " ", "\"",   "\\",     "\n",     "\r",  "\t",           {"\0", 1}, "\xFF", "\xE6\x97",
        "日", "é", "<0x",  "<0xFF>", "<0x3C>", "\",", "/*",           "*/",      ": ",   " #",
        "-",  "'", "null", "1",      "{",      "[",   "\xEF\xBB\xBF", "\x1B"};
    std::string text;
    for (size_t count = below(5); count > 0; --count) text += kPieces[below(std::size(kPieces))];
    return text;
  }

  template <typename Make>
  auto some(Make make, size_t most = 3) {
    std::vector<decltype(make())> values;
    for (size_t count = below(most + 1); count > 0; --count) values.push_back(make());
    return values;
  }

  template <typename Make>
  auto maybe(Make make) {
    return below(2) == 0 ? std::optional(make()) : std::nullopt;
  }

  /// At times long and plain, which the reader takes by another way.
  std::vector<std::string> texts() {
    if (below(4) > 0) return some([&] { return bytes(); });
    return some([&] { return below(30) == 0 ? bytes() : "é\xFF" + std::to_string(below(99)); }, 80);
  }

  std::vector<Line> lines() {
    std::vector<Line> all;
    for (const std::string& text : texts()) {
      Line& line = all.emplace_back(Line{text});
      const bool styled = below(20) == 0;
      for (std::uint32_t at = 0, next = 0; styled && at < text.size(); at = next) {
        next = at + static_cast<std::uint32_t>(decode_utf8(text.substr(at)).size);
        if (below(2) == 0) line.styles.push_back({at, next, "bold on-#102030"});
      }
    }
    return all;
  }

  std::optional<int> number() {
    return maybe([&] { return static_cast<int>(below(256)); });
  }
  Exit exit() { return {number(), number(), static_cast<ExitReason>(below(7)), bytes()}; }
  Access access() { return {bytes(), bytes(), bytes(), below(2) == 0}; }

  TerminalCapture terminal() {
    return {lines(), some([&] { return Screen{bytes(), {7, 9}, {1, 2}, lines()}; }), texts()};
  }

  FileState state() {
    return {static_cast<FileType>(below(4)),
            number(),
            number(),
            bytes(),
            maybe([&] { return texts(); }),
            maybe([&] { return bytes(); }),
            below(2) == 0};
  }

  std::vector<FileEffect> effects() {
    return some([&] {
      FileEffect effect{bytes(), state(), state()};
      if (below(3) > 0) (below(2) == 0 ? effect.before : effect.after).reset();
      return effect;
    });
  }

  ProcessNode process(size_t depth) {
    return {texts(),       some([&] { return texts(); }),
            below(2) == 0, number(),
            number(),      some([&] { return process(depth - 1); }, depth)};
  }

  Evidence evidence() {
    const auto record = [&] {
      return FileRecord{bytes(), FileType::kOther, 33188, 5, bytes(), bytes()};
    };
    return {{3, 4},
            some([&] {
              return Frame{10, static_cast<Frame::Stream>(below(4)), bytes(), bytes()};
            }),
            below(2) == 0,
            some([&] { return ProcessSample{1, 2, 3, bytes(), 4, 5, 6, 7, 8}; }),
            some(record),
            some(record),
            texts(),
            some([&] {
              return AccessRecord{bytes(), bytes(), bytes(), true, texts()};
            }),
            {10, 20},
            some([&] { return StepRecord{bytes(), 1, 2, 3, bytes(), below(2) == 0, 4, bytes()}; }),
            {{bytes(), texts()}},
            {{bytes(), 4}},
            {{bytes(), {static_cast<Enforcement::Level>(below(3)), bytes()}}},
            texts(),
            {{bytes(), bytes()}},
            {{bytes(), bytes()}}};
  }

  Capture capture() {
    return {
        {false,
         true,
         false,
         25,
         {{"a+", false, bytes()}, {"(" + bytes(), true, ""}},
         {"uuid"},
         false,
         {"x-id"},
         {Dimension::kShim}},
        exit(),
        maybe([&] { return terminal(); }),
        maybe([&] {
          return Streams{texts(), texts()};
        }),
        some([&] {
          return ProgramCapture{bytes(), exit(), maybe([&] { return terminal(); }), maybe([&] {
                                  return Streams{texts(), texts()};
                                })};
        }),
        some([&] {
          return StepChoice{bytes(), below(2) == 0};
        }),
        some([&] {
          return CommandCapture{
              bytes(), exit(), {texts(), texts()}, maybe([&] { return terminal(); }), effects()};
        }),
        some([&] {
          return Checkpoint{bytes(), effects()};
        }),
        effects(),
        some([&] {
          return ProtocolEvent{bytes(), bytes(),  bytes(),
                               bytes(), bytes(),  bytes(),
                               bytes(), number(), {{bytes(), bytes()}},
                               bytes(), bytes(),  static_cast<EventOutcome>(below(12))};
        }),
        {maybe([&] { return process(2); }), some([&] { return texts(); }), some([&] {
           return ServiceEvent{bytes(), bytes()};
         })},
        some([&] {
          return ShimCall{bytes(), texts(), bytes(), static_cast<EventOutcome>(below(3))};
        }),
        some([&] { return access(); }),
        some([&] {
          return Finding{bytes(), static_cast<Finding::Severity>(below(5)), bytes(), texts(),
                         maybe([&] { return access(); })};
        }),
        some([&] {
          return Truncation{static_cast<Dimension>(below(7)), bytes()};
        }),
        some([&] {
          return Unobserved{bytes(), bytes(), maybe([&] { return bytes(); })};
        }),
        evidence()};
  }

  Json document(size_t depth) {
    const auto text = [&] { return to_lossless(bytes() + bytes()); };
    Json value;
    switch (below(depth > 0 ? 6 : 3)) {
      case 0: return below(2) == 0 ? Json(number()) : Json(below(2) == 0);
      case 1:
      case 2: return text();
      case 3:
        value = Json::array();
        for (size_t n = below(4); n > 0; --n) value.push(document(depth - 1));
        return value;
      default:
        value = Json::object();
        for (size_t n = below(4); n > 0; --n) value.set(text(), document(depth - 1));
        return value;
    }
  }

 private:
  std::mt19937 engine_;
};

auto compared_fields(const Capture& c) {
  return std::tie(c.normalization, c.exit, c.terminal, c.streams, c.programs, c.steps, c.commands,
                  c.checkpoints, c.filesystem_effects, c.protocol_events, c.processes, c.shim_calls,
                  c.accesses, c.findings, c.truncations, c.residual_unknowns);
}

TEST(CaptureFile, SurvivesWritingAndReading) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    const Capture capture = RandomCaptures(seed).capture();
    const std::string text = write_capture(capture, true);
    const Result<Capture> read =
        parse_capture(seed % 2 == 0 ? text : replace_all(text, "\n", "\r\n"), "c");
    ASSERT_TRUE(read) << seed << read.error().message;
    EXPECT_TRUE(compared_fields(*read) == compared_fields(capture)) << seed;
    EXPECT_EQ(write_capture(*read, true), text) << seed;
  }
}

TEST(CaptureFile, ABaselineIsTheCaptureWithoutEvidenceWhateverItsSettings) {
  Capture capture = RandomCaptures(1).capture();
  const std::string baseline = write_capture(capture, false);
  capture.normalization.time_bucket_ms = 500;
  Json whole = parse_json(write_capture(capture, true)).value();
  whole.erase("evidence");
  EXPECT_EQ(whole, parse_json(baseline).value());
  EXPECT_EQ(write_capture(capture, false), baseline);
}

TEST(CaptureFile, StylesCountTheCharactersThatTheFileShows) {
  EXPECT_EQ(styles_text({"日本x\xFFy", {{0, 6, "bold red"}, {8, 9, "faint"}}}),
            "0-2 bold red; 9-10 faint");
}

TEST(CaptureFile, WrongFilesAreRefusedWithTheirPlace) {
  const std::string good =
      write_capture({.streams = Streams{std::vector<std::string>(40, "x")}}, false);
  const auto error_after = [&](std::string_view from, std::string_view to) {
    const Result<Capture> read = parse_capture(replace_all(good, from, to), "c.json");
    return read ? Error{"(accepted)"} : read.error();
  };
  const Error newer = error_after("\"schema_version\": 2,", "\"schema_version\": 3, \"new\": 1,");
  EXPECT_TRUE(contains(newer.message, "retake.capture version 3")) << newer.message;
  EXPECT_EQ(newer.error_number, ENOTSUP);
  EXPECT_EQ(newer.status, Status::kBadInput);
  EXPECT_TRUE(error_after("stderr", "stder")
                  .message.starts_with(
                      "c.json:49:5: streams.stder: unknown key; did you mean \"stderr\"?"));
  EXPECT_TRUE(contains(error_after("\"code\": null", "\"code\": \"0\"").message, "exit.code"));
  EXPECT_TRUE(contains(error_after("\"truncated\"", "\"exit\"").message, "duplicate key"));
  EXPECT_TRUE(contains(error_after("  \"exit\"", "<<<<<<< HEAD\n").message, "conflict marks"));
  EXPECT_TRUE(contains(error_after("retake.capture", "other").message, "not a capture"));
  for (size_t size = 0; size + 2 < good.size(); size += 7) {
    EXPECT_FALSE(parse_capture(good.substr(0, size), "c.json")) << size;
  }
}

TEST(CaptureFile, Version1NamesWhatWasNotReadInItsReasons) {
  const Capture old{
      .residual_unknowns = {{"filesystem", "cannot read a: b: Permission denied", "x"},
                            {"filesystem", "cannot read 3 more"},
                            {"clock", "cannot read it: why"}},
      .version = 1};
  const std::string text = write_capture(old, false);
  EXPECT_FALSE(contains(text, "unread_path"));
  const std::vector<Unobserved> read = parse_capture(text, "c").value().residual_unknowns;
  EXPECT_EQ(read.at(0).unread_path, "a: b");
  EXPECT_EQ(read.at(1).unread_path, "");
  EXPECT_FALSE(read.at(2).unread_path);
}

TEST(ReaVersion2, WhatItCannotDescribeIsRefused) {
  Capture plain{.exit = {0}, .evidence = Evidence{}};
  plain.evidence->cleanup = {{"owned_process_group", "verified"}, {"temporary_root", "removed"}};
  plain.evidence->frames = {{0, Frame::Stream::kTerminal, "a\xE6"},
                            {10, Frame::Stream::kTerminal, "\x97\xA5"}};
  const Capture back = parse_capture(write_rea_v2(plain).value(), "v2").value();
  EXPECT_TRUE(back.from_rea_v2);
  EXPECT_EQ(back.evidence->frames.at(0).data, "a日");

  const std::pair<void (*)(Capture&), const char*> changes[] = {
      {[](Capture& c) { c.exit.reason = ExitReason::kStopped; }, "stopped"},
      {[](Capture& c) { c.streams.emplace(); }, "pipes"},
      {[](Capture& c) { c.commands.emplace_back(); }, "shell"},
      {[](Capture& c) { c.evidence->frames.pop_back(); }, "UTF-8"},
      {[](Capture& c) { c.evidence->terminal_size.rows = 5; }, "80 by 24"},
      {[](Capture& c) { c.evidence->cleanup.clear(); }, "verified"},
      {[](Capture& c) { c.protocol_events.push_back({"dns"}); }, "dns"},
      {[](Capture& c) { c.evidence.reset(); }, "baseline"}};
  for (const auto& [change, reason] : changes) {
    Capture capture = plain;
    change(capture);
    const Result<std::string> text = write_rea_v2(capture);
    EXPECT_TRUE(!text && contains(text.error().message, reason)) << reason;
  }
}

TEST(FrozenSamples, AreReadAndWrittenAgainByteForByte) {
  const std::string ours = read_file("tests/formats/version-1.capture.json").value();
  EXPECT_EQ(write_capture(parse_capture(ours, "sample").value(), true), ours);
  const std::string theirs = read_file("tests/formats/rea-v2.capture.json").value();
  EXPECT_EQ(write_rea_v2(parse_capture(theirs, "sample").value()).value(), theirs);
}

TEST(Yaml, SurvivesWritingAndReading) {
  for (unsigned seed = 0; seed < 1500; ++seed) {
    const Json value = RandomCaptures(seed).document(3);
    const Result<Json> read = parse_yaml(to_yaml(value));
    ASSERT_TRUE(read && *read == value) << to_json(value) << "\n" << to_yaml(value);
  }
}

TEST(Yaml, IsWrittenAsAPersonWould) {
  const std::string text =
      "command: [vim, -n, a b]\nfiles:\n  a.txt: |\n    one\n    two\nsteps:\n  - type: \":wq\"\n"
      "    sensitive: true\n  - type: \"yes\"\n  - resize: {columns: 1, rows: 2}\n";
  EXPECT_EQ(to_yaml(parse_yaml(text).value()), text);
}

void expect_published(const std::string& path, const std::string& text) {
  if (read_file(path).value_or("") == text) return;
  ASSERT_NE(std::getenv("RETAKE_UPDATE_PUBLISHED"), nullptr)
      << path << " is stale: run ./dev schemas";
  ASSERT_TRUE(write_file(path, text));
}

const Shape* shape_called(const Shape& shape, std::string_view name, int depth = 8) {
  if (shape.name == name) return &shape;
  std::vector<const Shape*> inner = {shape.first, shape.second};
  for (const Field& field : fields_of(shape)) inner.push_back(&field.shape);
  for (const Shape* next : inner) {
    if (next == nullptr || depth == 0 || next == &kScenarioShape) continue;
    if (const Shape* found = shape_called(*next, name, depth - 1)) return found;
  }
  return nullptr;
}

/// Fills what stands between "<!-- keys: NAME -->" and "<!-- end -->".
void expect_published_tables(const std::string& path, const Shape& top) {
  const std::string page = read_file(path).value();
  std::string text;
  bool in_table = false;
  for (const std::string_view line : split(trim(page), '\n')) {
    in_table = in_table && line != "<!-- end -->";
    if (!in_table) text.append(line) += '\n';
    if (!line.starts_with("<!-- keys: ")) continue;
    const Shape* shape = shape_called(top, split(line, ' ')[2]);
    ASSERT_NE(shape, nullptr) << line;
    text += "\n" + to_reference_table(*shape) + "\n";
    in_table = true;
  }
  expect_published(path, text);
}

TEST(Published, SchemasComeFromTheTables) {
  expect_published("schemas/scenario.schema.json",
                   to_pretty_json(to_json_schema(kScenarioShape, "retake scenario")));
  expect_published(
      "schemas/capture.schema.json",
      to_pretty_json(to_json_schema(kCaptureShape, "retake capture", Author::kProgram)));
  expect_published("schemas/policy.schema.json",
                   to_pretty_json(to_json_schema(kPolicyShape, "retake policy")));
}

TEST(Published, TheManualsTablesComeFromTheTables) {
  expect_published_tables("docs/scenarios.md", kScenarioShape);
  expect_published_tables("docs/captures.md", kCaptureShape.named("capture"));
  expect_published_tables("docs/policy.md", kPolicyShape.named("policy"));
}

TEST(Tables, OfferTheWordsThatNameTheValues) {
  std::vector<std::string> ignorable;
  for (const Dimension dimension : kDimensions) ignorable.emplace_back(name_of(dimension));
  EXPECT_EQ(join(ignorable, " ") + " styles step_screens erased", kIgnorableWords);

  std::vector<std::string> reasons;
  for (int i = 0; i <= static_cast<int>(ExitReason::kCancelled); ++i) {
    reasons.emplace_back(name_of(static_cast<ExitReason>(i)));
  }
  EXPECT_EQ(join(reasons, " "), kExitReasonWords);
}

}  // namespace
}  // namespace retake
