#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "sandbox/files/throwaway.h"

namespace retake::sandbox {

/// What a run may see and change of the host's files. Paths are real and exist. Each holds for all
/// that lies under it, down to a path that is named again; where one path is named twice, the
/// stricter use counts. A readable path never takes away from a writable one around it.
struct FileRules {
  std::string host_root;  ///< The run's own root, with work, home and tmp in it.
  std::string seen_root;  ///< Where the full sandbox shows it.

  /// Nothing is visible but what is named here. Otherwise all is, but for /tmp and /dev.
  bool narrowed = false;
  std::set<std::string> readable;
  /// The links on the way to the paths named here, with their targets.
  std::map<std::string, std::string> links;
  std::set<std::string> writable;
  /// The writable paths under which the host's Unix sockets may be reached too.
  std::set<std::string> shared;
  /// Files that stay read-only in a writable folder.
  std::set<std::string> guarded;
  std::set<std::string> hidden;
  /// The fallback may let the run write to the host's /tmp and /dev/shm.
  bool shares_scratch = true;

  std::map<std::string, std::string> replaced_files;  ///< Path to content.
  std::map<std::string, std::string> replaced_links;  ///< Path to target.
  /// Empty, but for the replaced files in them.
  std::set<std::string> replaced_folders;
  /// A private /run, and the folders in it. Empty where the host's stays.
  std::set<std::string> run_folders;
  Throwaway throwaway;
  std::int64_t tmp_bytes = 0;

  bool hides(const std::string& path) const;
};

/// Whether `path` is one of `folders` or lies under one.
bool is_within_any(const std::string& path, const std::set<std::string>& folders);
/// Whether one of `paths` is `folder` or lies under it.
bool holds_any(const std::string& folder, const std::set<std::string>& paths);

/// A path with its links resolved, as far as it exists.
struct ResolvedPath {
  std::string real;
  bool exists = true;
  std::map<std::string, std::string> links;
};
/// `reach` gives the way to a path where that is not the path itself, as in another mount
/// namespace.
ResolvedPath follow_path(const std::string& path,
                         const std::function<std::string(const std::string&)>& reach = {});

/// $HOME and the home in the user database, which programs such as ssh use whatever $HOME says.
std::set<std::string> user_homes();
/// The real paths of the credential files and folders that exist in those homes and on the system.
std::set<std::string> credential_paths();
/// Where those would be, whether they exist or not, and whoever runs retake.
std::vector<std::string> credential_places();
/// The real paths of the Unix sockets that are bound in this network namespace.
std::set<std::string> bound_socket_paths();

}  // namespace retake::sandbox
