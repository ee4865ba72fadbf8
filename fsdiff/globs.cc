#include "fsdiff/globs.h"

#include <fnmatch.h>

#include "base/path.h"
#include "base/text.h"

namespace retake::fsdiff {
namespace {

bool matches_name(const std::string& glob, std::string_view name) {
  if (glob.find_first_of("*?[\\") == std::string::npos) return glob == name;
  return ::fnmatch(glob.c_str(), std::string(name).c_str(), 0) == 0;
}

/// Which numbers of leading `parts` can match all of `path`.
std::vector<bool> parts_matched(const std::vector<std::string>& parts, std::string_view path) {
  std::vector<bool> reached(parts.size() + 1);
  reached[0] = true;
  for (const std::string_view name : split(path, '/')) {
    std::vector<bool> next(parts.size() + 1);
    for (size_t i = 0; i < parts.size(); ++i) {
      if (!reached[i]) continue;
      if (parts[i] == "**") {
        next[i] = next[i + 1] = true;
        reached[i + 1] = true;
      } else if (matches_name(parts[i], name)) {
        next[i + 1] = true;
      }
    }
    reached = std::move(next);
  }
  return reached;
}

}  // namespace

Globs::Globs(const std::vector<std::string>& globs) {
  for (const std::string& glob : globs) add(glob);
}

void Globs::add(std::string_view glob) {
  Glob parsed;
  parsed.negated = glob.starts_with('!');
  if (parsed.negated) glob.remove_prefix(1);
  parsed.folders_only = glob.ends_with('/');
  if (parsed.folders_only) glob.remove_suffix(1);
  parsed.anchored = contains(glob, "/");
  for (const std::string_view part : split(glob, '/')) {
    if (!part.empty() && part != ".") parsed.parts.emplace_back(part);
  }
  if (!parsed.parts.empty()) globs_.push_back(std::move(parsed));
}

std::optional<bool> Globs::decide(std::string_view path, bool is_folder) const {
  const std::string_view name = base_name(path);
  for (auto glob = globs_.rbegin(); glob != globs_.rend(); ++glob) {
    if (glob->folders_only && !is_folder) continue;
    if (!matches_name(glob->parts.back(), name)) continue;
    if (!glob->anchored || parts_matched(glob->parts, path).back()) return !glob->negated;
  }
  return std::nullopt;
}

bool Globs::selects(std::string_view path, bool is_folder) const {
  for (;; is_folder = true) {
    if (const auto decision = decide(path, is_folder)) return *decision;
    const size_t slash = path.rfind('/');
    if (slash == std::string_view::npos) return false;
    path = path.substr(0, slash);
  }
}

bool Globs::may_except_under(std::string_view folder) const {
  for (const Glob& glob : globs_) {
    if (!glob.negated || !glob.anchored) continue;
    const std::vector<bool> reached = parts_matched(glob.parts, folder);
    // A leading "**" alone spells out no place.
    for (size_t i = glob.parts[0] == "**" ? 2 : 1; i < glob.parts.size(); ++i) {
      if (reached[i]) return true;
    }
  }
  return false;
}

std::string escape_glob(std::string_view path) {
  std::string glob;
  for (const char c : path) {
    if (contains("*?[\\", {&c, 1}) || (c == '!' && glob.empty())) glob += '\\';
    glob += c;
  }
  return glob;
}

}  // namespace retake::fsdiff
