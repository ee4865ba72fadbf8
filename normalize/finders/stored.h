#pragma once

#include <map>
#include <string>

#include "normalize/edits.h"
#include "normalize/placeholders.h"

namespace retake::normalize {

/// Where the values occur, each with `<NAME>` for its name. A short value counts only where it is
/// no part of a longer word or number. Of two that overlap, the longer one is taken.
Edits find_stored(std::string_view text, const std::map<std::string, std::string>& names_by_value,
                  const Placeholders& placeholders);

}  // namespace retake::normalize
