#include "audit/change/patch.h"

#include <algorithm>

#include "audit/plain_file.h"
#include "base/os/files.h"
#include "base/path.h"

namespace retake::audit {
namespace {

/// A patch shows the old lines too.
bool patch_would_leak(const RunContext& run, const FileEvidence& files, const std::string& path) {
  const auto is_in_file = [&](const FileEvidence::Leak& leak) { return leak.path == path; };
  const auto is_kept_here = [&](const auto& file) { return file.second == path; };
  const std::string old = run.view.place_of(path).path + "\n" +
                          read_if_plain(run.view.original(path), kDefaultReadLimit);
  return std::any_of(files.leaks.begin(), files.leaks.end(), is_in_file) ||
         std::count(files.unsearched.begin(), files.unsearched.end(), path) > 0 ||
         std::any_of(run.project_secrets.files.begin(), run.project_secrets.files.end(),
                     is_kept_here) ||
         !secrets_in(old, files.normalizer, run.secrets).empty();
}

/// Git knows only files and links.
Result<> copy_side(const std::string& from, const std::string& to) {
  const auto status = status_of(from);
  if (!status || (!S_ISREG(status->st_mode) && !S_ISLNK(status->st_mode))) return {};
  RETAKE_TRY(make_folders(parent_path(to)));
  return copy_file(from, to);
}

}  // namespace

Result<Patch> make_patch(const RunContext& run, const FileEvidence& files,
                         const std::string& root) {
  RETAKE_ASSIGN(const auto scratch, fsdiff::RunRoot::create());
  const std::string sides = scratch->paths().work();
  RETAKE_TRY(make_folders(sides + "/a"));
  RETAKE_TRY(make_folders(sides + "/b"));
  Patch patch;
  for (const FileChange& change : files.changes.files) {
    const Place place = run.view.place_of(change.path);
    if (place.area != Place::Area::kTree || !matters_to_git(run, files, change.path)) continue;
    if (patch_would_leak(run, files, change.path)) {
      patch.left_out.push_back(files.normalizer.text(place.shown));
      continue;
    }
    if (change.kind != FileChange::Kind::kCreated) {
      RETAKE_TRY(copy_side(run.view.original(change.path), format("{}/a/{}", sides, place.path)));
    }
    if (change.kind != FileChange::Kind::kDeleted) {
      RETAKE_TRY(copy_side(root + change.path, format("{}/b/{}", sides, place.path)));
    }
  }
  RETAKE_ASSIGN(const BareGit git, BareGit::create({.work_tree = run.repository.top()}));
  RETAKE_ASSIGN(patch.text, git.run({.arguments = {"-C", sides, "diff", "--no-index", "--no-prefix",
                                                   "--no-renames", "--binary", "a", "b"},
                                     .highest_status = 1}));
  return patch;
}

}  // namespace retake::audit
