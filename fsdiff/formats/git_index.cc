// Versions 2 to 4 of gitformat-index(5). Times, inodes and extensions are caches, and are left out.
#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "fsdiff/formats/formats.h"

namespace retake::fsdiff {
namespace {

constexpr size_t kIndexHeaderSize = 12;
constexpr size_t kStatDataSize = 40;

/// Version 4 says how much of the last path to drop.
std::optional<size_t> read_dropped_size(std::string_view bytes, size_t& at) {
  size_t value = 0;
  for (int i = 0; i < 3 && at < bytes.size(); ++i, ++value) {
    const auto byte = static_cast<unsigned char>(bytes[at++]);
    value = value << 7 | (byte & 0x7F);
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

std::string flag_words(std::uint32_t flags, std::uint32_t more_flags) {
  const std::uint32_t stage = flags >> 12 & 3;
  return format("{}{}{}{}", stage != 0 ? format(", conflict stage {}", stage) : "",
                (flags & 0x8000) != 0 ? ", assumed unchanged" : "",
                (more_flags & 0x4000) != 0 ? ", skip-worktree" : "",
                (more_flags & 0x2000) != 0 ? ", intent to add" : "");
}

std::optional<Listing> list_staged(std::string_view bytes, size_t id_size, Unpacking& unpacking) {
  const bool shares_prefixes = big_endian_at(bytes, 4) == 4;
  Listing lines;
  std::string path;
  size_t at = kIndexHeaderSize;
  for (std::uint32_t left = big_endian_at(bytes, 8); left > 0; --left) {
    const size_t start = at;
    const size_t flags_at = start + kStatDataSize + id_size;
    const std::uint32_t flags = big_endian_at(bytes, flags_at, 2);
    const bool has_more_flags = (flags & 0x4000) != 0;
    at = flags_at + (has_more_flags ? 4 : 2);
    const std::optional<size_t> dropped =
        shares_prefixes ? read_dropped_size(bytes, at) : path.size();
    const size_t end = bytes.find('\0', at);
    if (!dropped || *dropped > path.size() || end == std::string_view::npos) return std::nullopt;
    path.replace(path.size() - *dropped, *dropped, bytes.substr(at, end - at));
    unpacking.bytes_left -= std::ssize(path);
    if (path.empty() || std::min<size_t>(path.size(), 0xFFF) != (flags & 0xFFF) ||
        unpacking.bytes_left < 0) {
      return std::nullopt;
    }
    at = shares_prefixes ? end + 1 : start + (end - start + 8) / 8 * 8;
    lines.push_back(
        format("{}: mode {:06o}, object {}{}", printable(unpacking.filter.text(path)),
               big_endian_at(bytes, start + 24), to_hex(bytes.substr(start + kStatDataSize, 8)),
               flag_words(flags, has_more_flags ? big_endian_at(bytes, flags_at + 2, 2) : 0)));
  }
  if (at + id_size > bytes.size()) return std::nullopt;
  std::sort(lines.begin(), lines.end());
  lines.insert(lines.begin(), "<git index>");
  return lines;
}

}  // namespace

bool is_git_index(std::string_view start) {
  const std::uint32_t version = big_endian_at(start, 4);
  return start.starts_with("DIRC") && version >= 2 && version <= 4;
}

std::optional<Listing> list_git_index(std::string_view bytes, Unpacking& unpacking) {
  // The file does not say whether its repository names objects by SHA-1 or by SHA-256.
  std::optional<Listing> listing = list_staged(bytes, 20, unpacking);
  return listing ? listing : list_staged(bytes, 32, unpacking);
}

}  // namespace retake::fsdiff
