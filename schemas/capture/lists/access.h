#pragma once

#include "schemas/capture/lists/record.h"

namespace retake {
namespace shape::stored {

inline constexpr Field kAccessFields[] = {
    {"kind", kText, "Such as `write`, `rename`, `delete`, `connect` or `listen`.", "", true},
    {"target", kText, "A path or an address.", "", true},
    {"to", kText, "For a rename, the new path."},
    {"refused", kFlag, "The attempt failed."},
};
inline constexpr Shape kAccess = object(kAccessFields).named("access");

}  // namespace shape::stored

template <typename AnyAccess>
void write_access_keys(JsonLayout& out, const AnyAccess& access) {
  out.key("kind").text(access.kind).key("target").text(access.target);
  out.text_if_any("to", access.to).key("refused").flag(access.refused);
}

inline void write_record(JsonLayout& out, const Access& access) {
  write_access_keys(out.open_object(JsonLayout::kOneLine), access);
  out.close();
}

inline void read_record(const ListReader& /*reader*/, const Json& keys, Access& access) {
  access = {keys["kind"].text(), keys["target"].text(), keys["to"].text(),
            keys["refused"].is_true()};
}

inline Listing listing_of(const Access& access) {
  std::string line = access.kind + " " + access.target;
  if (!access.to.empty()) line += " -> " + access.to;
  return {access.refused ? line + " (refused)" : line};
}

}  // namespace retake
