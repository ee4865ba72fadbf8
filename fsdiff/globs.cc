#include "fsdiff/globs.h"

#include <cwctype>

#include "base/path.h"
#include "base/text.h"

namespace retake::fsdiff {
namespace {

/// The bytes that one piece of a glob stands for: a letter, `?` or a set in brackets.
struct GlobPiece {
  size_t size = 0;  ///< Of its text; 0 where that is broken, and the glob matches nothing.
  bool matches = false;
};

GlobPiece read_bracket_set(std::string_view glob, unsigned char byte) {
  const bool negated = glob.size() > 1 && (glob[1] == '!' || glob[1] == '^');
  const size_t first = negated ? 2 : 1;
  bool found = false;
  int range_start = -1;
  for (size_t at = first; at < glob.size(); ++at) {
    if (glob[at] == ']' && at > first) return {at + 1, found != negated};
    const size_t end = glob.find(']', at + 2);
    if (glob.substr(at, 2) == "[:" && end != glob.npos && end > at + 2 && glob[end - 1] == ':') {
      const auto kind = std::wctype(std::string(glob.substr(at + 2, end - at - 3)).c_str());
      if (kind == 0) return {};
      found = found || (byte < 0x80 && std::iswctype(byte, kind) != 0);
      range_start = -1;
      at = end;
      continue;
    }
    const bool is_range =
        glob[at] == '-' && range_start >= 0 && at + 1 < glob.size() && glob[at + 1] != ']';
    if (is_range) ++at;
    if (glob[at] == '\\' && ++at == glob.size()) return {};
    const auto letter = static_cast<unsigned char>(glob[at]);
    found = found || (is_range ? byte >= range_start && byte <= letter : byte == letter);
    range_start = is_range ? -1 : letter;
  }
  return {};
}

GlobPiece read_glob_piece(std::string_view glob, char byte) {
  if (glob[0] == '[') return read_bracket_set(glob, byte);
  if (glob[0] != '\\') return {1, glob[0] == '?' || glob[0] == byte};
  return glob.size() > 1 ? GlobPiece{2, glob[1] == byte} : GlobPiece{};
}

/// Not fnmatch, which takes a broken set for plain text and follows the locale.
bool matches_name(std::string_view glob, std::string_view name) {
  std::optional<std::pair<size_t, size_t>> after_star;
  size_t at = 0;
  for (size_t done = 0; done < name.size();) {
    if (at < glob.size() && glob[at] == '*') {
      after_star = {++at, done};
      continue;
    }
    const GlobPiece piece =
        at < glob.size() ? read_glob_piece(glob.substr(at), name[done]) : GlobPiece{};
    if (piece.matches) {
      at += piece.size;
      ++done;
    } else if (after_star) {
      at = after_star->first;
      done = ++after_star->second;
    } else {
      return false;
    }
  }
  return glob.find_first_not_of('*', at) == glob.npos;
}

/// Spaces at the end count only after a backslash.
std::string_view without_trailing_spaces(std::string_view glob) {
  size_t end = 0;
  for (size_t at = 0; at < glob.size(); ++at) {
    if (glob[at] == ' ') continue;
    if (glob[at] == '\\') ++at;
    end = at + 1;
  }
  return glob.substr(0, end);
}

/// A slash in brackets parts nothing. Empty for a broken glob.
std::vector<std::string> split_glob(std::string_view glob) {
  if (glob.starts_with("\\/")) return {};
  std::vector<std::string> parts(1);
  while (!glob.empty()) {
    const std::string_view piece = glob.substr(0, read_glob_piece(glob, 0).size);
    if (piece.empty()) return {};
    glob.remove_prefix(piece.size());
    if (piece == "/" || piece == "\\/") {
      parts.emplace_back();
    } else {
      parts.back() += piece;
    }
  }
  for (std::string& part : parts) {
    if (part.size() > 2 && part.find_first_not_of('*') == part.npos) part = "**";
  }
  std::erase_if(parts, [](const std::string& part) { return part.empty() || part == "."; });
  return parts;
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
  if (glob.starts_with('#')) return;
  glob = without_trailing_spaces(glob);
  Glob parsed;
  parsed.negated = glob.starts_with('!');
  if (parsed.negated) glob.remove_prefix(1);
  parsed.folders_only = glob.ends_with('/');
  if (parsed.folders_only) glob.remove_suffix(1);
  parsed.anchored = contains(glob, "/");
  parsed.parts = split_glob(glob);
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
    if (contains("*?[\\ ", {&c, 1}) || ((c == '!' || c == '#') && glob.empty())) glob += '\\';
    glob += c;
  }
  return glob;
}

}  // namespace retake::fsdiff
