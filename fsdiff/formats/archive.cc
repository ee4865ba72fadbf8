// Times, owners, the order of members and the level of compression are left out.
#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <clocale>
#include <memory>
#include <tuple>

#include "base/os/shared_library.h"
#include "base/text.h"
#include "fsdiff/formats/formats.h"

namespace retake::fsdiff {
namespace {

using namespace std::string_view_literals;

constexpr const char* kLibarchiveName = "libarchive.so.13";
/// Each member counts as this many bytes more, which bounds their number.
constexpr std::int64_t kCostOfMember = 1024;
/// Above this, members are listed by their hashes and without their text.
constexpr size_t kMostTextOfMembers = 64 << 10;

struct Libarchive : SharedLibrary {
  Libarchive() : SharedLibrary(kLibarchiveName) {}
  RETAKE_LIBRARY_FUNCTION(archive_, read_new);
  RETAKE_LIBRARY_FUNCTION(archive_, read_free);
  RETAKE_LIBRARY_FUNCTION(archive_, read_support_filter_by_code);
  RETAKE_LIBRARY_FUNCTION(archive_, read_support_format_by_code);
  RETAKE_LIBRARY_FUNCTION(archive_, read_support_format_raw);
  RETAKE_LIBRARY_FUNCTION(archive_, read_support_format_empty);
  RETAKE_LIBRARY_FUNCTION(archive_, read_open_memory);
  RETAKE_LIBRARY_FUNCTION(archive_, read_next_header);
  RETAKE_LIBRARY_FUNCTION(archive_, read_data);
  RETAKE_LIBRARY_FUNCTION(archive_, filter_code);
  RETAKE_LIBRARY_FUNCTION(archive_, entry_pathname);
  RETAKE_LIBRARY_FUNCTION(archive_, entry_mode);
  RETAKE_LIBRARY_FUNCTION(archive_, entry_symlink);
  RETAKE_LIBRARY_FUNCTION(archive_, entry_hardlink);
  /// libarchive converts names to the locale's encoding, and fails where that is ASCII.
  const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
};

const Libarchive& libarchive() {
  static const Libarchive loaded;
  return loaded;
}

struct ArchiveKind {
  std::string_view name;
  size_t offset;
  std::string_view magic;
  int format_code;  ///< 0 for a compressed file, which has a filter and no members.
  int filter_code = 0;
};

constexpr ArchiveKind kArchiveKinds[] = {
    {"tar archive", 257, "ustar\0"sv, ARCHIVE_FORMAT_TAR},
    {"tar archive", 257, "ustar  \0"sv, ARCHIVE_FORMAT_TAR},
    {"zip archive", 0, "PK\x03\x04", ARCHIVE_FORMAT_ZIP},
    {"ar archive", 0, "!<arch>\n", ARCHIVE_FORMAT_AR},
    {"gzip", 0, "\x1f\x8b\x08", 0, ARCHIVE_FILTER_GZIP},
    {"bzip2", 0, "BZh", 0, ARCHIVE_FILTER_BZIP2},
    {"xz", 0, "\xfd\x37zXZ", 0, ARCHIVE_FILTER_XZ},
    {"zstd", 0, "\x28\xb5\x2f\xfd", 0, ARCHIVE_FILTER_ZSTD},
    {"lz4", 0, "\x04\x22\x4d\x18", 0, ARCHIVE_FILTER_LZ4},
};

const ArchiveKind* archive_kind(std::string_view start) {
  for (const ArchiveKind& kind : kArchiveKinds) {
    if (start.size() > kind.offset && start.substr(kind.offset).starts_with(kind.magic))
      return &kind;
  }
  return nullptr;
}

struct Member {
  std::string name;
  std::string description;  ///< Its type, and its mode or target.
  std::optional<ContentDigest> content;
};

/// Unpacks into memory alone, so no member's name or link reaches the filesystem.
class ArchiveReader {
 public:
  ArchiveReader(const ArchiveKind& kind, Unpacking& unpacking)
      : kind_(kind), unpacking_(unpacking), outer_locale_(::uselocale(library_.utf8)) {}
  ArchiveReader(const ArchiveReader&) = delete;
  ArchiveReader& operator=(const ArchiveReader&) = delete;
  ~ArchiveReader() { ::uselocale(outer_locale_); }

  std::optional<Listing> list(std::string_view bytes) {
    if (!open(bytes)) return std::nullopt;
    return kind_.format_code == 0 ? list_compressed() : list_members();
  }

 private:
  bool open(std::string_view bytes) {
    archive* const reader = reader_.get();
    if (reader == nullptr) return false;
    // A warning means that libarchive lacks the filter, and would start a program for it.
    const bool is_supported =
        kind_.format_code != 0
            ? library_.read_support_format_by_code(reader, kind_.format_code) == ARCHIVE_OK
            : library_.read_support_filter_by_code(reader, kind_.filter_code) == ARCHIVE_OK &&
                  library_.read_support_format_raw(reader) == ARCHIVE_OK &&
                  library_.read_support_format_empty(reader) == ARCHIVE_OK;
    return is_supported &&
           library_.read_open_memory(reader, bytes.data(), bytes.size()) == ARCHIVE_OK &&
           library_.filter_code(reader, 0) == kind_.filter_code;
  }

  std::optional<std::string> read_content() {
    constexpr size_t kChunkSize = 16 << 10;
    std::string content;
    char chunk[kChunkSize];
    for (unpacking_.bytes_left -= kCostOfMember; unpacking_.bytes_left >= 0;) {
      const la_ssize_t got = library_.read_data(reader_.get(), chunk, kChunkSize);
      if (got < 0) break;
      if (got == 0) return content;
      content.append(chunk, got);
      unpacking_.bytes_left -= got;
    }
    return std::nullopt;
  }

  std::optional<Listing> list_compressed() {
    archive_entry* entry = nullptr;
    const int status = library_.read_next_header(reader_.get(), &entry);
    const std::optional<std::string> content =
        status == ARCHIVE_EOF ? "" : (status == ARCHIVE_OK ? read_content() : std::nullopt);
    if (!content) return std::nullopt;
    Listing lines{format("<{}>", kind_.name)};
    if (const auto inner = listing_of(*content, unpacking_)) {
      lines.insert(lines.end(), inner->begin(), inner->end());
    } else {
      ByteDigester digester(unpacking_.filter);
      digester.add(*content);
      add_member(lines, {"content", "file", digester.finish()}, true);
    }
    return lines;
  }

  std::string shown_name(const char* name) const {
    return printable(unpacking_.filter.text(name != nullptr ? name : ""));
  }

  std::optional<Member> read_member(archive_entry* entry) {
    const std::optional<std::string> content = read_content();
    if (!content) return std::nullopt;
    Member member{shown_name(library_.entry_pathname(entry))};
    const mode_t mode = library_.entry_mode(entry);
    if (const char* other = library_.entry_hardlink(entry)) {
      member.description = "hard link to " + shown_name(other);
    } else if (S_ISLNK(mode)) {
      member.description = "symlink to " + shown_name(library_.entry_symlink(entry));
    } else {
      const char* type = S_ISREG(mode) ? "file" : (S_ISDIR(mode) ? "directory" : "other");
      member.description = format("{}, mode {:04o}", type, mode & 07777);
    }
    if (S_ISREG(mode) || !content->empty()) member.content = digest_of(*content, unpacking_);
    return member;
  }

  std::optional<Listing> list_members() {
    std::vector<Member> members;
    size_t text_size = 0;
    archive_entry* entry = nullptr;
    for (int status; (status = library_.read_next_header(reader_.get(), &entry)) != ARCHIVE_EOF;) {
      std::optional<Member> member =
          status >= ARCHIVE_WARN && status != ARCHIVE_RETRY ? read_member(entry) : std::nullopt;
      if (!member) return std::nullopt;
      if (member->content && member->content->text) {
        for (const std::string& line : *member->content->text) text_size += line.size() + 1;
        if (text_size > kMostTextOfMembers) member->content->text.reset();
      }
      members.push_back(std::move(*member));
    }
    // Of two members with one name the later wins, but names that only normalize alike have no
    // order.
    std::stable_sort(members.begin(), members.end(), [](const Member& a, const Member& b) {
      const bool has_no_order = a.name == b.name && contains(a.name, "<") && a.content && b.content;
      return has_no_order ? a.content->sha256 < b.content->sha256 : a.name < b.name;
    });
    Listing lines{format("<{}>", kind_.name)};
    for (const Member& member : members) add_member(lines, member, text_size <= kMostTextOfMembers);
    return lines;
  }

  static void add_member(Listing& lines, const Member& member, bool with_text) {
    lines.push_back(format("{}: {}", member.name, member.description));
    if (!member.content) return;
    const ContentDigest& content = *member.content;
    if (!with_text || !content.text) {
      lines.back() += ", " + size_and_hash(content.size, content.sha256);
      return;
    }
    const Listing& text = *content.text;
    const bool ends_line = !text.empty() && text.back().empty();
    if (!text.empty() && !ends_line) lines.back() += ", no final newline";
    for (size_t i = 0; i < text.size() - (ends_line ? 1 : 0); ++i)
      lines.push_back("  | " + text[i]);
  }

  const Libarchive& library_ = libarchive();
  const ArchiveKind& kind_;
  Unpacking& unpacking_;
  locale_t outer_locale_;
  std::unique_ptr<archive, int (*)(archive*)> reader_{library_.read_new(), library_.read_free};
};

}  // namespace

bool is_archive(std::string_view start) { return archive_kind(start) != nullptr; }

std::optional<Listing> list_archive(std::string_view bytes, Unpacking& unpacking) {
  const ArchiveKind& kind = *archive_kind(bytes);
  if (!libarchive().complete()) {
    return listing_by_hash(kind.name, format("{} is not installed", kLibarchiveName), bytes,
                           unpacking);
  }
  std::optional<Listing> listing = ArchiveReader(kind, unpacking).list(bytes);
  if (unpacking.bytes_left >= 0) return listing;
  return listing_by_hash(kind.name, "it unpacks to over 256 MiB", bytes, unpacking);
}

}  // namespace retake::fsdiff
