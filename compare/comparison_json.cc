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
  if (difference.not_reached) json.set("not_reached", true);
  return json;
}

Json lines_json(std::span<const DiffLine> lines) {
  Json list = Json::array();
  for (const DiffLine& line : lines) list.push(line_json(line.line));
  return list;
}

/// One entry for each run of changed lines.
void add_hunk_json(const Difference& difference, const Hunk& hunk, Json& out) {
  for (const HunkPart& part : parts_of(hunk)) {
    if (!part.has_change()) continue;
    Json& entry =
        out.push(difference_json(difference, lines_json(part.removed), lines_json(part.added)));
    entry.set("expected_line", part.expected_start + 1);
    entry.set("actual_line", part.actual_start + 1);
    for (const auto& [side, lines] :
         {std::pair("expected", part.removed), std::pair("actual", part.added)}) {
      if (!lines.empty() && lines.back().lacks_newline) entry.set("lacks_final_newline", side);
    }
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
