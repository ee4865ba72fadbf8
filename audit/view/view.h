#pragma once

#include <string>
#include <vector>

#include "audit/repository.h"
#include "audit/view/patch_layer.h"
#include "audit/view/survey.h"
#include "audit/view/toolchains.h"
#include "sandbox/files/throwaway.h"

namespace retake::audit {

/// What a path is to the rules.
struct Place {
  enum class Area { kTree, kGit, kHome, kElsewhere };
  Area area = Area::kElsewhere;
  /// From the top of the repository, with ".git" for its git folder wherever that is; "~/x" for
  /// the run's HOME and the toolchains; else absolute.
  std::string path;
  std::string shown;  ///< The same, but in the tree from the audited folder.

  bool is_in_repository() const { return area == Area::kTree || area == Area::kGit; }
};

/// What an audited run may change, to no effect: the repository, its git folder and the toolchains.
class View {
 public:
  /// What `patch` holds is shown in place of the real files. The repository must outlive the view.
  static Result<View> create(const Repository& repository, const Survey& survey, PatchLayer patch);

  const sandbox::Throwaway& throwaway() const { return throwaway_; }
  const Toolchains& toolchains() const { return toolchains_; }

  /// `path` is absolute, as the run sees it.
  Place place_of(const std::string& path) const;
  /// Whether changes to `path` are thrown away with the view.
  bool covers(const std::string& path) const;
  /// Where the file is that the view showed at `path` before the run, or "".
  std::string original(const std::string& path) const { return patch_.find(path); }
  /// The names that the folder had before the run.
  std::set<std::string> original_names(const std::string& folder) const;

 private:
  View(const Repository& repository, PatchLayer patch)
      : repository_(&repository), patch_(std::move(patch)) {}
  void cover(const std::string& folder, const std::set<std::string>& mounts);
  Result<> adapt(const Toolchains::Folder& toolchain);

  const Repository* repository_;
  PatchLayer patch_;
  Toolchains toolchains_;
  sandbox::Throwaway throwaway_;
};

/// The run's HOME, as the run sees it.
std::string run_home();

}  // namespace retake::audit
