#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "base/json.h"

namespace retake {

inline constexpr size_t kMaxDocumentValues = 1'000'000;

/// One YAML document in UTF-8. Scalars keep their text as written, and only JSON's own spellings
/// of numbers, `true`, `false` and null (in any case, and `~`) are anything but strings. Repeated
/// keys are all kept. Anchors and `<<` work, within a bound. Errors read "LINE:COLUMN: cause".
Result<Json> parse_yaml(std::string_view text);
/// What parse_yaml takes unquoted text for.
Json::Kind kind_of_plain_scalar(std::string_view text);

/// YAML as a person would write it, which parse_yaml reads back as the same value. Text must be
/// UTF-8.
std::string to_yaml(const Json& value);

}  // namespace retake
