#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

// Telling what is new in a run from what only has another temporary name.

namespace retake::audit {

struct Name {
  std::string text;
  std::string shape;  ///< The same for names that differ only by chance.
};

/// `text` with a "*" for each temporary name, and for each part that looks like a counter, a time,
/// a hash or a random draw.
std::string shape_of(std::string_view text,
                     const std::set<std::string, std::less<>>& temporary_names);

/// Which of `names` have no counterpart in `others`: an equal name, or else one of the same shape.
/// Each of `others` stands for one only, so a third temporary file beside two is new.
std::vector<bool> without_counterpart(const std::vector<Name>& names,
                                      const std::vector<Name>& others);

}  // namespace retake::audit
