#include "schemas/scenario/shared_keys.h"

#include "base/text.h"
#include "schemas/document/checker.h"
#include "schemas/names.h"

namespace retake {

Normalization normalization_from(const Json& checked) {
  Normalization result;
  take(checked["paths"], result.paths);
  take(checked["pids"], result.pids);
  take(checked["ports"], result.ports);
  take(checked["time_bucket_ms"], result.time_bucket_ms);
  take(checked["tokens"], result.tokens);
  for (const Json& pattern : checked["patterns"].items()) {
    const bool literal = pattern.find("literal") != nullptr;
    result.patterns.push_back(
        {pattern[literal ? "literal" : "pattern"].text(), literal, pattern["replacement"].text()});
  }
  result.presets = texts_of(checked["presets"]);
  for (const Json& name : checked["headers"].items())
    result.headers.push_back(to_lower(name.text()));
  for (const Json& name : checked["unordered"].items()) {
    if (name.text() == "lines") result.unordered.push_back(Dimension::kTerminal);
    if (const auto dimension = dimension_named(name.text())) result.unordered.push_back(*dimension);
  }
  return result;
}

TerminalSize terminal_size_from(const Json& checked) {
  TerminalSize size;
  take(checked["columns"], size.columns);
  take(checked["rows"], size.rows);
  return size;
}

Rectangle rectangle_from(const Json& checked) {
  constexpr int kToTheEdge = 1000;
  Rectangle cells{.size = {kToTheEdge, kToTheEdge}};
  take(checked["column"], cells.corner.column);
  take(checked["row"], cells.corner.row);
  take(checked["columns"], cells.size.columns);
  take(checked["rows"], cells.size.rows);
  return cells;
}

Resources resources_from(const Json& checked) {
  return {.memory_mb = checked["memory_mb"].integer(),
          .cpu_seconds = checked["cpu_seconds"].integer(),
          .cpu_percent = checked["cpu_percent"].integer(),
          .open_files = checked["open_files"].integer(),
          .processes = checked["processes"].integer(),
          .tmp_mb = checked["tmp_mb"].integer()};
}

}  // namespace retake
