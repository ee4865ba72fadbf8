#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "schemas/capture.h"

namespace retake::report {

/// A change to a scenario that hides something that varies.
struct SuggestedFix {
  enum class Kind {
    kPreset,       ///< `value` goes into normalization.presets
    kPattern,      ///< `value` and `replacement` go into normalization.patterns
    kNamesOnly,    ///< `value` goes into filesystem_names_only
    kIgnore,       ///< `value` goes into filesystem_ignore
    kUnordered,    ///< `value` goes into normalization.unordered
    kHeader,       ///< `value` goes into normalization.headers
    kNotCompared,  ///< `value` goes into compare.ignore
  };
  Kind kind = Kind::kPattern;
  std::string value;
  std::string replacement;
  bool operator==(const SuggestedFix&) const = default;
};

/// The key that a fix adds to, such as "normalization.presets".
std::string_view key_of(SuggestedFix::Kind kind);

/// How runs of one scenario differ from each other.
struct Variation {
  struct Item {
    std::string place;                ///< Such as "stdout, line 3".
    std::vector<std::string> values;  ///< Two of them, as captured.
    bool fixed = false;               ///< Whether `fixes` cover it.
  };
  std::vector<Item> items;  ///< Empty where the runs are alike.
  std::vector<SuggestedFix> fixes;
};

/// Compares each capture with the first, and finds the narrowest fixes.
Variation find_variation(const std::vector<const Capture*>& captures, const Ignored& ignored = {});

/// What varies, and the YAML to add. Bounded, and safe on a terminal and in a CI log.
std::string variation_text(const Variation& variation, const std::string& indent = "");

/// Adds the fixes to a scenario's document.
void apply_fixes(const std::vector<SuggestedFix>& fixes, Json& scenario);

}  // namespace retake::report
