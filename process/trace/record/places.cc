#include "process/trace/record/places.h"

#include <algorithm>

#include "base/path.h"

namespace retake::process::trace {

bool is_within_any(std::string_view path, const std::vector<std::string>& folders) {
  return std::any_of(folders.begin(), folders.end(),
                     [&](const std::string& folder) { return is_within(path, folder); });
}

std::string_view Places::name_in_tmp(std::string_view path) const {
  constexpr std::string_view kTmp = "/tmp/";
  if (!path.starts_with(kTmp) || is_within_any(path, given) || is_within_any(path, observed)) {
    return "";
  }
  path.remove_prefix(kTmp.size());
  return path.substr(0, path.find('/'));
}

bool Places::is_temporary(std::string_view path) const {
  return is_within(path, temporary) || !name_in_tmp(path).empty();
}

bool Places::is_covered(std::string_view path) const {
  return is_within_any(path, observed) || (attempts_only && is_temporary(path));
}

}  // namespace retake::process::trace
