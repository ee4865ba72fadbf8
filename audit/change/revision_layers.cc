#include "audit/change/revision_layers.h"

#include <fcntl.h>

#include <algorithm>

#include "audit/findings/path_classes.h"
#include "audit/plain_file.h"
#include "base/os/files.h"
#include "base/path.h"
#include "base/sha256.h"
#include "base/text.h"

namespace retake::audit {
namespace {

/// The shortest start of `path` under which the commit has nothing, so that no empty folder is
/// left.
std::string added_part(const std::string& path, const std::map<std::string, std::string>& files) {
  for (size_t end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
    const std::string folder = path.substr(0, end + 1);
    const auto next = files.lower_bound(folder);
    if (next == files.end() || !next->first.starts_with(folder)) return path.substr(0, end);
  }
  return path;
}

/// With no filter, git gives the pointer to a file in Git LFS. The real file may be that very one.
void drop_if_pointer_to_real(const PatchLayer& layer, const std::string& path) {
  const std::string text = read_if_plain(layer.root() + path, 1024);
  if (!text.starts_with("version https://git-lfs.") || !open_if_plain(path)) return;
  if (contains(text, "oid sha256:" + sha256_of_file(path).value_or("-")))
    (void)remove_tree(layer.root() + path);
}

/// Returns the path of an index of the commit.
Result<std::string> put_back(Repository& repository, const std::string& commit,
                             const std::vector<Difference>& differences, bool whole_folders,
                             PatchLayer& layer) {
  RETAKE_ASSIGN(const auto files, repository.files_of(commit));
  std::vector<std::string> paths;
  for (const Difference& difference : differences) {
    if (!difference.old.empty() && !difference.is_submodule()) paths.push_back(difference.path);
  }
  RETAKE_TRY(layer.add_folder(repository.top()));
  RETAKE_ASSIGN(std::string index,
                repository.check_out(commit, paths, layer.root() + repository.top()));
  for (const std::string& path : paths)
    drop_if_pointer_to_real(layer, join_path(repository.top(), path));
  for (const Difference& difference : differences) {
    if (!difference.old.empty()) continue;
    const std::string added = whole_folders ? added_part(difference.path, files) : difference.path;
    RETAKE_TRY(layer.add_removal(join_path(repository.top(), added)));
  }
  return index;
}

Result<> add_revision(Repository& repository, const std::string& commit,
                      const std::vector<Difference>& differences, PatchLayer& layer) {
  RETAKE_ASSIGN(const std::string index, put_back(repository, commit, differences, true, layer));
  RETAKE_TRY(layer.add_copy(repository.git_folder() + "/index", index));
  if (repository.head_commit() != commit && !is_folder(repository.common_folder() + "/reftable")) {
    RETAKE_TRY(layer.add_text(repository.git_folder() + "/HEAD", commit + "\n"));
  }
  for (const Difference& difference : differences) {
    if (!difference.is_submodule()) continue;
    const std::string folder = join_path(repository.top(), difference.path);
    Repository inner(folder);
    const auto recorded =
        inner.top() == folder ? inner.resolve_commit(object_of(difference.old)) : fail(Error{});
    if (!recorded) {
      return fail(Status::kInconclusive,
                  "the submodule {} lacks the base's commit {}; fetch it there",
                  printable(difference.path), object_of(difference.old));
    }
    RETAKE_ASSIGN(const std::vector<Difference> edits, inner.differences_from(*recorded));
    RETAKE_TRY(add_revision(inner, *recorded, edits, layer));
  }
  return {};
}

}  // namespace

Result<PatchLayer> layer_of_base(Repository& repository, const std::string& commit,
                                 const std::vector<Difference>& differences) {
  RETAKE_ASSIGN(PatchLayer layer, PatchLayer::create());
  RETAKE_TRY(add_revision(repository, commit, differences, layer));
  return layer;
}

Result<PatchLayer> layer_of_change(const Repository& repository,
                                   const std::vector<Difference>& differences) {
  RETAKE_ASSIGN(PatchLayer layer, PatchLayer::create());
  for (const Difference& difference : differences) {
    const std::string path = join_path(repository.top(), difference.path);
    if (!open_if_plain(path) || real_path(path) != path) continue;
    RETAKE_TRY(layer.add_copy(path, path));
    if (::utimensat(AT_FDCWD, (layer.root() + path).c_str(), nullptr, AT_SYMLINK_NOFOLLOW) != 0) {
      return fail_errno("copy", path);
    }
  }
  return layer;
}

Result<PatchLayer> layer_of_base_tests(Repository& repository, const std::string& commit,
                                       const std::vector<Difference>& differences,
                                       const std::vector<std::string>& scenarios) {
  RETAKE_ASSIGN(PatchLayer layer, PatchLayer::create());
  RETAKE_ASSIGN(const auto files, repository.files_of(commit));
  std::vector<Difference> of_tests = differences;
  std::erase_if(of_tests, [](const Difference& one) {
    return !is_test_path(one.path) && base_name(one.path) != "retake.yaml";
  });
  // One that git ignores would be read as well.
  for (std::string path : scenarios) {
    while (path != ".") {
      path = parent_path(path);
      const std::string defaults = clean_path(path + "/retake.yaml");
      if (!files.contains(defaults)) of_tests.push_back({defaults, ""});
    }
  }
  RETAKE_TRY(put_back(repository, commit, of_tests, false, layer));
  return layer;
}

Result<PatchLayer> layer_of_outputs(const RunContext& run, const FileEvidence& files,
                                    const std::string& root) {
  RETAKE_ASSIGN(PatchLayer layer, PatchLayer::create());
  for (const FileChange& change : files.changes.files) {
    const Place place = run.view.place_of(change.path);
    const auto status = status_of(root + change.path);
    const bool is_file = status && (S_ISREG(status->st_mode) || S_ISLNK(status->st_mode));
    // A run must not write the tests that it is to be judged by.
    const bool is_judge = rule_in_repository(place.path) != nullptr ||
                          (is_test_path(place.path) && run.repository.cares_about(place.path));
    if (is_file && place.area == Place::Area::kTree && !is_judge) {
      RETAKE_TRY(layer.add_copy(change.path, root + change.path));
    }
  }
  return layer;
}

}  // namespace retake::audit
