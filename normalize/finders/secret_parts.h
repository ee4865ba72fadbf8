#pragma once

#include <bitset>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "normalize/edits.h"

namespace retake::normalize {

/// Finds the parts of known values: one that was shortened, or broken over the cells of a table.
class SecretParts {
 public:
  static constexpr size_t kShortestPart = 10;

  /// An encoding needs a `shortest` of more bytes to tell as much.
  void add(std::string value, const std::string& placeholder, size_t shortest = kShortestPart);
  /// The edits may overlap.
  Edits find(std::string_view text) const;
  /// Where a part may start that the end of `text` cuts short, else the text's size.
  size_t unfinished(std::string_view text) const;

 private:
  struct Value {
    std::string bytes;
    std::string placeholder;
    size_t shortest = 0;
  };
  /// A place in a value where a part can start.
  struct Start {
    size_t value = 0;
    size_t offset = 0;
  };

  std::vector<Value> values_;
  /// By the four bytes there.
  std::unordered_map<std::uint32_t, std::vector<Start>> starts_;
  /// Rules out nearly every place in a text without a look at `starts_`.
  std::bitset<1 << 16> filter_;
};

}  // namespace retake::normalize
