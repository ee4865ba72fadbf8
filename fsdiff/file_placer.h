#pragma once

#include <set>
#include <string>
#include <string_view>

#include "schemas/scenario.h"

namespace retake::fsdiff {

/// The time of all that retake puts into a run's folders: the start of the year 2000.
inline constexpr time_t kGivenFileTime = 946'684'800;
/// A link is not followed.
void set_given_time(int folder, const char* name);

/// Makes a folder whose mode and time depend on nothing.
bool make_plain_folder(int parent, const char* name);

/// Creates the entries of `files` under one folder. No link is followed on the way to one, so
/// nothing is written outside. A later entry replaces what an earlier one gave.
class FilePlacer {
 public:
  explicit FilePlacer(std::string folder) : folder_(std::move(folder)) {}

  /// For a folder of the user's: call it for every entry, the last one first, before any `place`.
  /// It refuses an entry that would change what is there. What is already as the entry gives it is
  /// then left alone.
  Result<> check_against_existing(std::string_view path, const FileEntry& entry);
  Result<> place(std::string_view path, const FileEntry& entry) const;

 private:
  std::string folder_;
  std::set<std::string> checked_;
  std::set<std::string> existing_;
};

}  // namespace retake::fsdiff
