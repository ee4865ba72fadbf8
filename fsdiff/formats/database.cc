// SQLite reads a copy in memory, so no lock is taken and no journal is touched.
#include <sqlite3.h>

#include <algorithm>
#include <functional>
#include <memory>

#include "base/credential_names.h"
#include "base/encoding.h"
#include "base/os/shared_library.h"
#include "base/text.h"
#include "base/utf8.h"
#include "fsdiff/formats/formats.h"

namespace retake::fsdiff {
namespace {

constexpr const char* kSqliteName = "libsqlite3.so.0";
constexpr std::string_view kDatabaseKind = "SQLite database";
constexpr size_t kDatabaseHeaderSize = 100;
constexpr size_t kLongestShownValue = 1000;
constexpr size_t kLongestShownBlob = 32;
/// Each step of SQLite's counts as a byte that was unpacked, so a costly column comes to an end.
constexpr int kStepsBetweenChecks = 1000;

struct Sqlite : SharedLibrary {
  Sqlite() : SharedLibrary(kSqliteName) {}
  RETAKE_LIBRARY_FUNCTION(sqlite3_, open_v2);
  RETAKE_LIBRARY_FUNCTION(sqlite3_, close);
  RETAKE_LIBRARY_FUNCTION(sqlite3_, db_config);
  RETAKE_LIBRARY_FUNCTION(sqlite3_, deserialize);
  RETAKE_LIBRARY_FUNCTION(sqlite3_, limit);
  RETAKE_LIBRARY_FUNCTION(sqlite3_, progress_handler);
  RETAKE_LIBRARY_FUNCTION(sqlite3_, prepare_v2);
  RETAKE_LIBRARY_FUNCTION(sqlite3_, step);
  RETAKE_LIBRARY_FUNCTION(sqlite3_, finalize);
  RETAKE_LIBRARY_FUNCTION(sqlite3_, column_count);
  RETAKE_LIBRARY_FUNCTION(sqlite3_, column_name);
  RETAKE_LIBRARY_FUNCTION(sqlite3_, column_type);
  RETAKE_LIBRARY_FUNCTION(sqlite3_, column_text);
  RETAKE_LIBRARY_FUNCTION(sqlite3_, column_blob);
  RETAKE_LIBRARY_FUNCTION(sqlite3_, column_double);
  RETAKE_LIBRARY_FUNCTION(sqlite3_, column_bytes);
};

const Sqlite& sqlite() {
  static const Sqlite loaded;
  return loaded;
}

class DatabaseReader {
 public:
  DatabaseReader(std::string_view bytes, Unpacking& unpacking)
      : bytes_(bytes), unpacking_(unpacking) {}

  std::optional<Listing> list() {
    if (!open()) return std::nullopt;
    Listing lines{format("<{}>", kDatabaseKind)};
    // Without it, a damaged page makes SQLite return what lies behind the page in memory.
    bool is_read = each_row("PRAGMA cell_size_check = ON", [] {});
    for (const std::string_view pragma : {"application_id", "user_version"}) {
      is_read = is_read && each_row(format("PRAGMA {}", pragma), [&] {
                  if (text(0) != "0") lines.push_back(format("PRAGMA {} = {}", pragma, text(0)));
                });
    }
    std::vector<std::string> tables;
    // A virtual table has no root page, and keeps its rows in tables that have one.
    is_read =
        is_read && each_row(
                       "SELECT name, sql, type = 'table' AND rootpage > 0 "
                       "FROM sqlite_master WHERE sql NOT NULL ORDER BY name",
                       [&] {
                         for (std::string& line : split_lines(unpacking_.filter.text(text(1)))) {
                           lines.push_back(std::move(line));
                         }
                         if (text(2) == "1") tables.emplace_back(text(0));
                       });
    for (const std::string& table : tables) is_read = is_read && add_rows(table, lines);
    return is_read ? std::optional(std::move(lines)) : std::nullopt;
  }

 private:
  bool open() {
    // A database in memory cannot be in write-ahead mode.
    bytes_[18] = bytes_[19] = 1;
    sqlite3* opened = nullptr;
    const int status = library_.open_v2(":memory:", &opened, SQLITE_OPEN_READWRITE, nullptr);
    database_.reset(opened);
    if (status != SQLITE_OK) return false;
    library_.db_config(opened, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
    library_.db_config(opened, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
    library_.limit(opened, SQLITE_LIMIT_LENGTH, kLargestListedFile);
    const auto count_steps = [](void* unpacking) {
      return (static_cast<Unpacking*>(unpacking)->bytes_left -= kStepsBetweenChecks) < 0 ? 1 : 0;
    };
    library_.progress_handler(opened, kStepsBetweenChecks, count_steps, &unpacking_);
    return library_.deserialize(opened, "main", reinterpret_cast<unsigned char*>(bytes_.data()),
                                std::ssize(bytes_), std::ssize(bytes_),
                                SQLITE_DESERIALIZE_READONLY) == SQLITE_OK;
  }

  bool each_row(const std::string& query, const std::function<void()>& visit) {
    int status = library_.prepare_v2(database_.get(), query.c_str(), -1, &row_, nullptr);
    if (status != SQLITE_OK) return false;
    while (unpacking_.bytes_left >= 0 && (status = library_.step(row_)) == SQLITE_ROW) visit();
    library_.finalize(row_);
    return status == SQLITE_DONE;
  }

  std::string_view counted(const void* start, int column) {
    const int size = library_.column_bytes(row_, column);
    unpacking_.bytes_left -= size;
    return start == nullptr ? "" : std::string_view(static_cast<const char*>(start), size);
  }
  std::string_view text(int column) { return counted(library_.column_text(row_, column), column); }

  /// `name='value'` is normalized as one text, so that the column's name can give a secret away.
  std::string shown_text(std::string_view name, std::string_view value) const {
    // The text may be JSON, whose own names must stay readable.
    const std::string normal = unpacking_.filter.text(value);
    if (normal.size() > kLongestShownValue) {
      return format("{}=<text of {}>", name, size_and_hash(std::ssize(normal), sha256_hex(normal)));
    }
    const std::string escaped = replace_all(replace_all(normal, "\\", "\\\\"), "'", "\\x27");
    return format("{}='{}'", name, printable(escaped));
  }

  std::string shown_blob(std::string_view name, std::string_view value) const {
    if (is_utf8(value) && value.find('\0') == std::string_view::npos && printable(value) == value) {
      return shown_text(format("(blob) {}", name), value);
    }
    const std::string normal = unpacking_.filter.binary(value);
    if (normal == value && value.size() <= kLongestShownBlob && !is_credential_name(name)) {
      return format("{}=x'{}'", name, to_hex(value));
    }
    return format("{}=<blob of {}>", name, size_and_hash(std::ssize(normal), sha256_hex(normal)));
  }

  std::string shown_column(int column) {
    const char* const name = library_.column_name(row_, column);
    const std::string shown = printable(name != nullptr ? name : "");
    switch (library_.column_type(row_, column)) {
      case SQLITE_NULL: return shown + "=NULL";
      case SQLITE_TEXT: return shown_text(shown, text(column));
      case SQLITE_BLOB:
        return shown_blob(shown, counted(library_.column_blob(row_, column), column));
      // SQLite's own text for it has 15 digits in some versions, and 17 in others.
      case SQLITE_FLOAT: return format("{}={:#}", shown, library_.column_double(row_, column));
      default: return format("{}={}", shown, text(column));
    }
  }

  /// Rows have no order of their own.
  bool add_rows(const std::string& table, Listing& lines) {
    const auto first = std::ssize(lines);
    const std::string query = format("SELECT * FROM \"{}\"", replace_all(table, "\"", "\"\""));
    const bool is_read = each_row(query, [&] {
      std::string row = format("{} |", printable(table));
      for (int i = 0; i < library_.column_count(row_); ++i) row += " " + shown_column(i);
      unpacking_.bytes_left -= std::ssize(row);
      lines.push_back(unpacking_.filter.text(row));
    });
    std::sort(lines.begin() + first, lines.end());
    return is_read;
  }

  const Sqlite& library_ = sqlite();
  std::string bytes_;
  Unpacking& unpacking_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_{nullptr, library_.close};
  sqlite3_stmt* row_ = nullptr;
};

}  // namespace

bool is_database(std::string_view start) {
  return start.size() >= kDatabaseHeaderSize &&
         start.starts_with(std::string_view("SQLite format 3\0", 16));
}

std::optional<Listing> list_database(std::string_view bytes, Unpacking& unpacking) {
  if (!sqlite().complete()) {
    return listing_by_hash(kDatabaseKind, format("{} is not installed", kSqliteName), bytes,
                           unpacking);
  }
  std::optional<Listing> listing = DatabaseReader(bytes, unpacking).list();
  if (unpacking.bytes_left >= 0) return listing;
  return listing_by_hash(kDatabaseKind, "its rows take over 256 MiB", bytes, unpacking);
}

std::string with_log_applied(std::string database, std::string_view log) {
  constexpr size_t kLogHeaderSize = 32;
  constexpr size_t kFrameHeaderSize = 24;
  const size_t page_size = big_endian_at(log, 8);
  std::vector<std::string_view> frames;  // Of the transaction that is not yet committed.
  for (size_t at = kLogHeaderSize; at + kFrameHeaderSize + page_size <= log.size();
       at += kFrameHeaderSize + page_size) {
    const std::string_view frame = log.substr(at, kFrameHeaderSize + page_size);
    // A frame with other salts is left over from before the last checkpoint.
    if (frame.substr(8, 8) != log.substr(16, 8)) break;
    frames.push_back(frame);
    const size_t pages = big_endian_at(frame, 4);
    if (pages == 0) continue;
    if (pages * page_size > database.size() + log.size()) break;
    database.resize(pages * page_size);
    for (const std::string_view one : std::exchange(frames, {})) {
      const size_t page = big_endian_at(one, 0);
      if (page == 0 || page > pages) continue;
      database.replace((page - 1) * page_size, page_size, one.substr(kFrameHeaderSize));
    }
  }
  return database;
}

}  // namespace retake::fsdiff
