#pragma once

#include <set>
#include <string>
#include <vector>

#include "process/trace/file_calls.h"
#include "process/trace/record/access_log.h"
#include "process/trace/record/made_files.h"
#include "process/trace/record/places.h"

namespace retake::process::trace {

/// Turns calls on files into accesses.
class FileAccesses {
 public:
  FileAccesses(FileCalls& calls, FileView& view, AccessLog& log);
  void set_places(Places places) { places_ = std::move(places); }
  const Places& places() const { return places_; }
  /// A socket was bound to this new name.
  void note_socket_file(const std::string& path);
  /// The names at the top of /tmp that any traced process set out to make or to write under.
  const std::set<std::string>& names_in_tmp() const { return names_in_tmp_; }
  /// Paths that are listed as changed though the call's result was not seen.
  const std::set<std::string>& unconfirmed() const { return unconfirmed_; }
  std::string masked(const std::string& path) const { return made_.masked(path); }
  /// The host has the path, and the sandbox does not show it.
  bool is_kept_away(const std::string& path) const;
  /// Lists what was done to the files that were made and are still there.
  void finish();
  const std::set<std::string>& transient_files() const { return made_.removed(); }

 private:
  void on_call(Call& call, const FileCall& file);
  void note_name_in_tmp(const std::string& path);
  void on_outcome(const CallReturn& outcome, const FileCall& file, bool existed);
  void watch_read(Call& call, const FileCall& file);
  void on_refused(const TracedThread& thread, const FileCall& file);
  void on_changed(const TracedThread& thread, const FileCall& file, bool existed);
  void on_renamed(const FileCall& file, bool replaced);
  bool has_random_name(const FileCall& file) const;
  bool is_unlisted(const std::string& path) const;
  void list(Access access);

  FileView& view_;
  AccessLog& log_;
  Places places_;
  MadeFiles made_;
  std::set<std::string> names_in_tmp_;
  std::set<std::string> unconfirmed_;
};

}  // namespace retake::process::trace
