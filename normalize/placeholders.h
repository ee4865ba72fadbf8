#pragma once

#include <set>
#include <string>
#include <string_view>

namespace retake::normalize {

/// The size of what looks like a placeholder, such as "<pid>", at the start of `text`; else 0.
size_t placeholder_size(std::string_view text);

/// The placeholders that normalizing can write. It leaves their insides alone, so that a second
/// pass changes nothing.
class Placeholders {
 public:
  /// Adds those that `replacement` holds.
  void add(std::string_view replacement);
  /// The end of the one that holds all of `begin` to `end` and more, else 0.
  size_t end_of_enclosing(std::string_view text, size_t begin, size_t end) const;

 private:
  std::set<std::string, std::less<>> known_;
};

}  // namespace retake::normalize
