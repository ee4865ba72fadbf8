#pragma once

#include <map>
#include <string>
#include <string_view>

#include "normalize/edits.h"

namespace retake::normalize {

/// Numbers the values of one preset in the order in which they first appear, so that one UUID
/// printed twice differs from two: `<uuid>`, `<uuid-2>`, ...
class Identities {
 public:
  /// Gives each new value in `found` the next number, for good.
  void learn(const Edits& found, std::string_view text);
  /// Puts the numbers into the placeholders. A value that was not learned has its number for this
  /// text alone, so that the result does not depend on the order in which texts are normalized.
  Edits numbered(Edits found, std::string_view text) const;

 private:
  std::map<std::string, size_t> numbers_;
};

}  // namespace retake::normalize
