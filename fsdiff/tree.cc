#include "fsdiff/tree.h"

#include <algorithm>

namespace retake::fsdiff {

bool walks_before(std::string_view a, std::string_view b) {
  const auto [in_a, in_b] = std::mismatch(a.begin(), a.end(), b.begin(), b.end());
  if (in_b == b.end()) return false;
  if (in_a == a.end() || *in_a == '/') return true;
  return *in_b != '/' && static_cast<unsigned char>(*in_a) < static_cast<unsigned char>(*in_b);
}

bool Tree::covers(std::string_view path) const {
  for (size_t start = 0; !unlisted.empty() && start <= path.size();) {
    const size_t end = std::min(path.find('/', start), path.size());
    const auto folder = unlisted.find(path.substr(0, start == 0 ? 0 : start - 1));
    if (folder != unlisted.end() && path.substr(start, end - start) >= folder->second) return false;
    start = end + 1;
  }
  return true;
}

}  // namespace retake::fsdiff
