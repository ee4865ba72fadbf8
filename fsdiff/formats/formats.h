#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fsdiff/digest.h"

// Files whose bytes change though their meaning does not. Each is compared by a listing of what it
// holds: normalized lines, the first of which names the format.

namespace retake::fsdiff {

using Listing = std::vector<std::string>;

/// A larger file is compared by its bytes.
inline constexpr std::int64_t kLargestListedFile = 64 << 20;
/// This much of a file's start tells its format.
inline constexpr size_t kFormatWindow = 512;

/// One file on its way to a listing, with the files inside it.
struct Unpacking {
  const NormalizeHooks& filter;
  std::int64_t bytes_left = 256 << 20;
  int depth = 0;
};

bool has_listed_format(std::string_view start);
/// Nothing where the bytes have none of these formats, or are damaged.
std::optional<Listing> listing_of(std::string_view bytes, Unpacking& unpacking);
/// Of the listing where there is one, else of the bytes.
ContentDigest digest_of(std::string_view bytes, Unpacking& unpacking);
/// For a file that has a format and cannot be listed, so that a diff says why.
Listing listing_by_hash(std::string_view what, std::string_view why, std::string_view bytes,
                        const Unpacking& unpacking);

bool is_archive(std::string_view start);
/// tar, zip and ar; gzip, bzip2, xz, zstd and lz4.
std::optional<Listing> list_archive(std::string_view bytes, Unpacking& unpacking);

bool is_database(std::string_view start);
std::optional<Listing> list_database(std::string_view bytes, Unpacking& unpacking);
/// A SQLite database with the transactions of its write-ahead log in it.
std::string with_log_applied(std::string database, std::string_view log);

bool is_git_index(std::string_view start);
std::optional<Listing> list_git_index(std::string_view bytes, Unpacking& unpacking);

/// 0 where `bytes` ends first.
std::uint32_t big_endian_at(std::string_view bytes, size_t at, size_t size = 4);

}  // namespace retake::fsdiff
