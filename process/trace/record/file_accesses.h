#pragma once

#include <string>
#include <vector>

#include "process/trace/file_calls.h"
#include "process/trace/record/access_log.h"
#include "process/trace/record/made_files.h"

namespace retake::process::trace {

/// Turns calls on files into accesses.
class FileAccesses {
 public:
  /// Clean absolute paths, as the traced processes see them.
  struct Places {
    std::vector<std::string> observed;  ///< Snapshots cover these, so they are only in evidence.
    std::vector<std::string> hidden;
    std::vector<std::string> watched;
    std::string temporary;  ///< TMPDIR
  };

  FileAccesses(FileCalls& calls, FileView& view, AccessLog& log);
  void set_places(Places places) { places_ = std::move(places); }
  /// A socket was bound to this new name.
  void note_socket_file(const std::string& path) { made_.add(path, {}); }
  std::string masked(const std::string& path) const { return made_.masked(path); }
  /// It changed something in TMPDIR or /tmp.
  bool is_temporary(const Access& access) const;
  /// The host has the path, and the sandbox does not show it.
  bool is_kept_away(const std::string& path) const;
  /// Lists what was done to the files that were made and are still there.
  void finish();
  const std::set<std::string>& transient_files() const { return made_.removed(); }

 private:
  void on_call(Call& call, const FileCall& file);
  void watch_read(Call& call, const FileCall& file);
  void on_refused(const TracedThread& thread, const FileCall& file);
  void on_changed(const TracedThread& thread, const FileCall& file, bool existed);
  void on_renamed(const FileCall& file, bool replaced);
  bool has_random_name(const FileCall& file) const;
  void list(Access access);

  FileView& view_;
  AccessLog& log_;
  Places places_;
  MadeFiles made_;
};

}  // namespace retake::process::trace
