#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace retake::replay {

/// A place in a JSON document, such as `items[0].id` or `$.items.*.id`. `*` is any member or item,
/// and `..` any number of them.
class JsonPath {
 public:
  explicit JsonPath(std::string_view text);

  /// The first value there, or a null.
  Json find_in(const Json& document) const;
  /// Every value there, but for those within another of them.
  std::vector<Json*> all_in(Json& document) const;

 private:
  void collect(Json& value, size_t step, std::vector<Json*>& found) const;

  std::vector<std::string> steps_;  ///< "" stands for `..`.
};

}  // namespace retake::replay
