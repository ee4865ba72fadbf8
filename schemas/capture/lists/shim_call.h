#pragma once

#include "schemas/capture/lists/record.h"

namespace retake {
namespace shape::stored {

inline constexpr Field kShimFields[] = {
    {"name", kText, "The command.", "", true},
    {"arguments", kStrings, "Its arguments."},
    {"working_directory", kText, "Where it was called."},
    {"outcome", choice("matched unmatched script_exhausted"), "What became of it.", "", true},
};
inline constexpr Shape kShimCall = object(kShimFields);

}  // namespace shape::stored

inline void write_record(JsonLayout& out, const ShimCall& call) {
  out.open_object(JsonLayout::kOneLine).key("name").text(call.name);
  out.key("arguments").texts(call.arguments, JsonLayout::kOneLine);
  out.key("working_directory").text(call.working_directory);
  out.key("outcome").text(word_of(kOutcomeWords, call.outcome)).close();
}

inline void read_record(const ListReader& reader, const Json& keys, ShimCall& call) {
  call = {keys["name"].text(), reader.strings(keys["arguments"]), keys["working_directory"].text()};
  take_choice(keys["outcome"], kOutcomeWords, call.outcome);
}

inline Listing listing_of(const ShimCall& call) {
  std::string line = shell_quote(call.name);
  if (!call.arguments.empty()) line += " " + shell_join(call.arguments);
  line = with_note(line, "in " + call.working_directory, "in <working-directory>");
  return {with_outcome(line, call.outcome)};
}

}  // namespace retake
