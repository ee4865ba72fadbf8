#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "normalize/edits.h"

namespace retake::normalize {

/// Finds the run's own paths where they are whole, and no part of a longer name.
class Paths {
 public:
  void add(std::string_view path, const std::string& placeholder);
  Edits find(std::string_view text) const;

 private:
  struct Spelling {
    std::string bytes;
    std::string placeholder;
  };
  const Spelling* longest_at(std::string_view text, size_t at) const;

  std::vector<Spelling> spellings_;  ///< The longest first.
};

}  // namespace retake::normalize
