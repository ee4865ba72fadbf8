#include "fsdiff/formats/formats.h"

#include <algorithm>

#include "base/format.h"

namespace retake::fsdiff {
namespace {

struct ListedFormat {
  bool (*recognizes)(std::string_view start);
  std::optional<Listing> (*list)(std::string_view bytes, Unpacking& unpacking);
};

constexpr ListedFormat kListedFormats[] = {
    {is_archive, list_archive}, {is_database, list_database}, {is_git_index, list_git_index}};
/// A Debian package has a manual page four layers down.
constexpr int kDeepestLayer = 5;

}  // namespace

bool has_listed_format(std::string_view start) {
  return std::any_of(std::begin(kListedFormats), std::end(kListedFormats),
                     [start](const ListedFormat& one) { return one.recognizes(start); });
}

std::optional<Listing> listing_of(std::string_view bytes, Unpacking& unpacking) {
  if (!unpacking.filter.summarizes || unpacking.depth >= kDeepestLayer) return std::nullopt;
  for (const ListedFormat& one : kListedFormats) {
    if (!one.recognizes(bytes)) continue;
    ++unpacking.depth;
    std::optional<Listing> listing = one.list(bytes, unpacking);
    --unpacking.depth;
    return listing;
  }
  return std::nullopt;
}

ContentDigest digest_of(std::string_view bytes, Unpacking& unpacking) {
  if (const auto listing = listing_of(bytes, unpacking)) return digest_of_listing(*listing);
  ByteDigester digester(unpacking.filter);
  digester.add(bytes);
  return digester.finish();
}

Listing listing_by_hash(std::string_view what, std::string_view why, std::string_view bytes,
                        const Unpacking& unpacking) {
  const std::string filtered = unpacking.filter.binary(bytes);
  return {format("<{}, compared by its bytes because {}>", what, why),
          size_and_hash(std::ssize(filtered), sha256_hex(filtered))};
}

std::uint32_t big_endian_at(std::string_view bytes, size_t at, size_t size) {
  if (at + size > bytes.size()) return 0;
  std::uint32_t value = 0;
  for (const unsigned char byte : bytes.substr(at, size)) value = value << 8 | byte;
  return value;
}

}  // namespace retake::fsdiff
