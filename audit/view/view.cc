#include "audit/view/view.h"

#include <algorithm>
#include <ctime>

#include "audit/plain_file.h"
#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/files/file_rules.h"

namespace retake::audit {
namespace {

/// The first of `mounts` under `folder`, or null.
const std::string* mount_below(const std::string& folder, const std::set<std::string>& mounts) {
  const auto found = std::find_if(mounts.begin(), mounts.end(), [&](const std::string& mount) {
    return mount != folder && is_within(mount, folder);
  });
  return found == mounts.end() ? nullptr : &*found;
}

std::string renamed(const std::string& path, const std::string& folder, std::string_view name) {
  return format("{}{}", name, std::string_view(path).substr(folder.size()));
}

}  // namespace

std::string run_home() { return fsdiff::RunPaths{std::string(fsdiff::kSandboxRoot)}.home(); }

Result<View> View::create(const Repository& repository, const Survey& survey, PatchLayer patch) {
  View view(repository, std::move(patch));
  const std::set<std::string> mounts = sandbox::mount_points();
  if (const std::string* mount = mount_below(repository.folder(), mounts)) {
    return fail(Status::kRefused,
                "{} is a mount point, and a throw-away view cannot show what is mounted below its "
                "folder; audit a copy of the folder",
                printable(*mount));
  }
  if (is_within(view.patch_.root(), repository.folder())) {
    return fail(Status::kRefused, "{} holds retake's own temporary files; audit a folder under it",
                printable(repository.folder()));
  }
  view.toolchains_ = find_toolchains();
  std::set<std::string> wanted = {repository.folder(), repository.top()};
  if (repository.exists()) wanted.insert({repository.git_folder(), repository.common_folder()});
  for (const Toolchains::Folder& folder : view.toolchains_.folders) wanted.insert(folder.path);
  for (const std::string& folder : wanted) {
    if (!is_within(view.patch_.root(), folder)) view.cover(folder, mounts);
  }
  for (const Toolchains::Folder& folder : view.toolchains_.folders) RETAKE_TRY(view.adapt(folder));
  for (const std::string& path : survey.foreign) {
    const auto status = status_of(path);
    if (!status) continue;
    RETAKE_TRY(S_ISDIR(status->st_mode) ? view.patch_.add_folder(path)
                                        : view.patch_.add_copy(path, path));
  }
  view.throwaway_.patches = {view.patch_.root()};
  return view;
}

/// Around a mount, each folder gets an overlay of its own, and the files beside them are read-only.
void View::cover(const std::string& folder, const std::set<std::string>& mounts) {
  if (covers(folder)) return;
  if (mount_below(folder, mounts) == nullptr) {
    throwaway_.folders.insert(folder);
    return;
  }
  (void)walk_folder(folder, [&](const std::string& path, const struct stat& status) {
    if (S_ISDIR(status.st_mode)) cover(path, mounts);
    return false;
  });
}

Result<> View::adapt(const Toolchains::Folder& toolchain) {
  // These tools stop at a file that they cannot read, so hiding it will not do.
  const auto stand_in = [&](const char* name, const auto& harmless) -> Result<> {
    const auto path = real_path(join_path(toolchain.path, name));
    if (!path || !covers(*path)) return {};
    throwaway_.stand_ins.insert(*path);
    return patch_.add_text(*path, harmless(read_if_plain(*path)));
  };
  if (toolchain.name == "~/.m2") {
    RETAKE_TRY(stand_in("settings.xml", without_maven_credentials));
    return stand_in("settings-security.xml",
                    [](std::string_view) { return "<settingsSecurity/>"; });
  }
  if (toolchain.name == "~/.gradle") {
    return stand_in("gradle.properties", [](std::string_view) { return ""; });
  }
  if (toolchain.name != "~/.cache/go-build") return {};
  // `go test` would print a stored result and run nothing. This is how `go clean -testcache` ends
  // them.
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME, &now);
  return patch_.add_text(toolchain.path + "/testexpire.txt",
                         format("{}{:09}\n", now.tv_sec, now.tv_nsec));
}

bool View::covers(const std::string& path) const {
  return sandbox::is_within_any(path, throwaway_.folders);
}

Place View::place_of(const std::string& path) const {
  const auto named = [](Place::Area area, const std::string& name) {
    return Place{area, name, name};
  };
  static const std::string kHome = run_home();
  if (is_within(path, kHome)) return named(Place::Area::kHome, renamed(path, kHome, "~"));
  for (const std::string* git : {&repository_->git_folder(), &repository_->common_folder()}) {
    if (repository_->exists() && is_within(path, *git)) {
      return named(Place::Area::kGit, renamed(path, *git, ".git"));
    }
  }
  for (const Toolchains::Folder& folder : toolchains_.folders) {
    if (is_within(path, folder.path) && !is_within(repository_->folder(), folder.path)) {
      return named(Place::Area::kHome, renamed(path, folder.path, folder.name));
    }
  }
  if (!is_within(path, repository_->top()) || is_within(path, fsdiff::kSandboxRoot)) {
    return named(Place::Area::kElsewhere, path);
  }
  Place place{Place::Area::kTree, relative_path(path, repository_->top()),
              relative_path(path, repository_->folder())};
  // A careless program makes a folder named `~`, which must not pass for HOME.
  if (is_within(place.shown, "~")) place.shown.insert(0, "./");
  if (is_within(place.path, ".git")) place.area = Place::Area::kGit;
  return place;
}

std::set<std::string> View::original_names(const std::string& folder) const {
  std::set<std::string> names;
  for (const std::string& layer : {patch_.root() + folder, folder}) {
    const auto status = status_of(layer);
    if (!status || !S_ISDIR(status->st_mode)) continue;
    for (std::string& name : list_folder(layer).value_or(std::vector<std::string>())) {
      names.insert(std::move(name));
    }
  }
  return names;
}

}  // namespace retake::audit
