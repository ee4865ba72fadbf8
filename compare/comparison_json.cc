#include "base/utf8.h"
#include "compare/compare.h"
#include "schemas/capture_file.h"
#include "schemas/names.h"

namespace retake::compare {
namespace {

Json lossless_value(const Json& value) {
  return value.is_string() ? Json(to_lossless(value.text())) : value;
}

Json line_json(const Line& line) {
  if (line.styles.empty()) return to_lossless(line.text);
  return Json::object({{"text", to_lossless(line.text)}, {"styles", styles_text(line)}});
}

Json difference_json(const Difference& difference, Json expected, Json actual) {
  Json json = Json::object({{"dimension", retake::name_of(difference.dimension)},
                            {"place", to_lossless(difference.place)},
                            {"status", name_of(difference.verdict)}});
  json.set("expected", std::move(expected));
  json.set("actual", std::move(actual));
  return json;
}

/// One entry for each run of changed lines.
void add_hunk_json(const Difference& difference, const Hunk& hunk, Json& out) {
  using Kind = DiffLine::Kind;
  size_t next_line[] = {hunk.expected_start + 1, hunk.actual_start + 1};
  for (auto line = hunk.lines.begin(); line != hunk.lines.end();) {
    if (line->kind == Kind::kSame) {
      ++line, ++next_line[0], ++next_line[1];
      continue;
    }
    Json sides[] = {Json::array(), Json::array()};
    Json lacks_newline;
    for (; line != hunk.lines.end() && line->kind != Kind::kSame; ++line) {
      sides[line->kind == Kind::kAdded].push(line_json(line->line));
      if (line->lacks_newline) lacks_newline = line->kind == Kind::kAdded ? "actual" : "expected";
    }
    const size_t sizes[] = {sides[0].items().size(), sides[1].items().size()};
    Json& entry = out.push(difference_json(difference, std::move(sides[0]), std::move(sides[1])));
    entry.set("expected_line", next_line[0]);
    entry.set("actual_line", next_line[1]);
    if (!lacks_newline.is_null()) entry.set("lacks_final_newline", std::move(lacks_newline));
    for (const int side : {0, 1}) next_line[side] += sizes[side];
  }
}

}  // namespace

Json to_json(const Comparison& comparison) {
  Json json = Json::object({{"status", name_of(comparison.verdict)}});
  for (const Dimension dimension : kDimensions) {
    json.set(retake::name_of(dimension), name_of(comparison.of(dimension)));
  }
  Json& ignored = json.set("ignored", Json::array());
  for (const Dimension dimension : comparison.ignored) ignored.push(retake::name_of(dimension));
  Json& differences = json.set("differences", Json::array());
  for (const Difference& difference : comparison.differences) {
    for (const Hunk& hunk : difference.hunks) add_hunk_json(difference, hunk, differences);
    if (!difference.hunks.empty()) continue;
    differences.push(difference_json(difference, lossless_value(difference.expected),
                                     lossless_value(difference.actual)));
  }
  Json& limitations = json.set("limitations", Json::array());
  for (const std::string& text : comparison.limitations) limitations.push(to_lossless(text));
  return json;
}

}  // namespace retake::compare
