#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "schemas/capture.h"

namespace retake::process::trace {

/// The files that a run has made and that still exist. What was done to one counts only if it is
/// there at the end, and the random name of a temporary file never shows.
class MadeFiles {
 public:
  struct File {
    /// Made with O_EXCL, as a file is that takes its real name once it is complete.
    bool exclusive = false;
    bool randomly_named = false;
    std::set<std::string> kinds;  ///< Of the accesses under its present name.
    std::vector<Access> history;  ///< The accesses under earlier names.
  };
  static constexpr std::string_view kRandomName = "<temporary-name>";

  void add(const std::string& path, File file) { files_[path] = std::move(file); }
  File* find(const std::string& path);
  size_t size() const { return files_.size(); }
  /// The file at `path` was removed, and all that was done to it is forgotten.
  void remove(const std::string& path);
  /// Gives up on following the file at `path`, and returns the accesses to it.
  std::vector<Access> release(const std::string& path);
  /// Follows a rename: of the file at `from`, if it was made, and of all under it.
  void move(const std::string& from, const std::string& to);

  /// `path` with kRandomName for each random name in it.
  std::string masked(const std::string& path) const;
  std::vector<Access> accesses_to_remaining() const;
  const std::set<std::string>& removed() const { return removed_; }

 private:
  void append_accesses(const std::string& path, const File& file, std::vector<Access>& all) const;

  std::map<std::string, File, std::less<>> files_;
  std::set<std::string> removed_;
};

}  // namespace retake::process::trace
