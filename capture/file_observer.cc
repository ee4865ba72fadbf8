#include "capture/file_observer.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "fsdiff/globs.h"
#include "fsdiff/tree.h"

namespace retake::capture {
namespace {

enum class Place { kHome, kTemporary, kWorkingDirectory };
enum class Treatment { kIgnored, kNameOnly };

/// The caches, logs and histories that programs keep on their own account.
struct Housekeeping {
  Place place;
  Treatment treatment;
  std::string_view globs;
};

constexpr Housekeeping kHousekeeping[] = {
    {Place::kHome, Treatment::kIgnored,
     "/.npm /.node-gyp /.pnpm-store /.yarn/berry /.bun/install/cache /.ccache /.cargo/registry "
     "/.cargo/git /.cargo/.global-cache /.cargo/.package-cache* /go/pkg /.config/go/telemetry "
     "/.gradle/caches /.gradle/daemon /.m2/repository /.nuget/packages /.dotnet /.zcompdump* "
     "/.config/configstore/update-notifier-*"},
    {Place::kHome, Treatment::kNameOnly,
     "*history *_history.* *.hist /.histfile /.lesshst lesshst /.viminfo /.wget-hsts *.log "
     "/.local/state/nvim /.local/share/nano /.local/share/mc /.config/micro/buffers "
     "/.local/share/recently-used.xbel /.rnd"},
    // Nothing in these says which part is the secret.
    {Place::kHome, Treatment::kNameOnly, "/.gnupg /.pgpass /.vault-token"},
    {Place::kTemporary, Treatment::kIgnored,
     "hsperfdata_* .java_pid* node-compile-cache v8-compile-cache* pytest-of-* tmux-* mc-* nvim.* "
     "dotnet-diagnostic-* clr-debug-pipe-* .dotnet"},
    // Other scenarios' results are written meanwhile.
    {Place::kWorkingDirectory, Treatment::kIgnored, ".retake *.baseline.json*"},
};

void leave_out_housekeeping(Place place, fsdiff::Root& root) {
  for (const Housekeeping& row : kHousekeeping) {
    if (row.place != place) continue;
    auto& globs = row.treatment == Treatment::kIgnored ? root.ignore : root.names_only_globs;
    for (const std::string_view glob : split(row.globs, ' ')) globs.emplace_back(glob);
  }
}

void ignore_if_inside(const std::string& path, fsdiff::Root& root) {
  if (path == root.seen_path || !is_within(path, root.seen_path)) return;
  const std::string inner = relative_path(path, root.seen_path);
  root.ignore.push_back(
      "/" + fsdiff::escape_glob(root.top_only ? inner.substr(0, inner.find('/')) : inner));
}

bool is_same_folder(const std::string& a, const std::string& b) {
  struct stat first {};
  struct stat second {};
  return ::stat(a.c_str(), &first) == 0 && ::stat(b.c_str(), &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

}  // namespace

bool is_temporary_housekeeping(std::string_view name) {
  fsdiff::Root root;
  leave_out_housekeeping(Place::kTemporary, root);
  return fsdiff::Globs(root.ignore).selects(name, true);
}

bool is_system_folder(std::string_view path) {
  constexpr std::string_view kFolders[] = {"/",    "/tmp", "/var/tmp", "/usr",
                                           "/etc", "/var", "/home"};
  return std::find(std::begin(kFolders), std::end(kFolders), path) != std::end(kFolders);
}

FileObserver::FileObserver(const Scenario& scenario, const RunOptions& options, const Plan& plan,
                           const RunLayout& layout, const Sandbox& sandbox)
    : layout_(layout),
      options_{scenario.filesystem_ignore, scenario.filesystem_names_only, scenario.limits,
               options.audit} {
  options_.scratch_folder = layout.host.root;
  for (const std::string& root : plan.roots) declared_.push_back(layout.seen_path(root));
  // Version 1 saw the workspace and the names in HOME. An audit judges the rest from its trace.
  const bool sees_all = options.capture_version > 1 && !options.audit;

  const bool has_workspace = plan.working_directory.empty() || options.audit;
  if (has_workspace) {
    add("", layout.working_directory).original = plan.working_directory;
  } else if (sees_all) {
    add_real_working_directory(sandbox);
  }
  const std::string home_path = layout.seen.home();
  fsdiff::Root& home = add("~/", home_path);
  home.home = true;
  if (std::find(declared_.begin(), declared_.end(), home_path) == declared_.end()) {
    home.names_only = !sees_all;
    if (sees_all) leave_out_housekeeping(Place::kHome, home);
  }
  if (sees_all) add_temporary_folders(sandbox);

  first_declared_root_ = roots_.size();
  for (size_t i = 0; i < declared_.size(); ++i) {
    const bool is_workspace = has_workspace && declared_[i] == layout.working_directory;
    if (!is_workspace && declared_[i] != home_path) add(format("root_{}:", i), declared_[i]);
  }
}

fsdiff::Root& FileObserver::add(std::string label, const std::string& seen) {
  fsdiff::Root root{std::move(label), layout_.host_path(seen)};
  root.seen_path = seen;
  root.disposable = is_within(seen, layout_.seen.root);
  return roots_.emplace_back(std::move(root));
}

bool FileObserver::is_declared(const std::string& seen) const {
  return std::any_of(declared_.begin(), declared_.end(),
                     [&](const std::string& root) { return is_within(seen, root); });
}

void FileObserver::add_real_working_directory(const Sandbox& sandbox) {
  const std::string& path = layout_.working_directory;
  if (is_declared(path) || is_system_folder(path)) return;
  fsdiff::Root& root = add("", path);
  leave_out_housekeeping(Place::kWorkingDirectory, root);
  for (const std::string& hidden : sandbox.hidden_paths) ignore_if_inside(hidden, root);
  for (const std::string& declared : declared_) ignore_if_inside(declared, root);
  // As in `retake test > log`.
  for (const char* stream : {"/proc/self/fd/1", "/proc/self/fd/2"}) {
    if (const auto file = real_path(stream)) ignore_if_inside(*file, root);
  }
}

void FileObserver::add_temporary_folders(const Sandbox& sandbox) {
  const auto add_top = [&](std::string label, const std::string& seen,
                           const std::set<std::string>* only_names = nullptr) {
    if (is_declared(seen)) return;
    fsdiff::Root& root = add(std::move(label), seen);
    if (!sandbox.mounts.empty()) root.path = sandbox.mounts + seen;
    root.names_only = root.top_only = true;
    root.only_names = only_names;
    leave_out_housekeeping(Place::kTemporary, root);
    for (const std::string& declared : declared_) ignore_if_inside(declared, root);
  };
  add_top("$TMPDIR/", layout_.seen.tmp());
  if (!sandbox.mounts.empty() && !is_same_folder(sandbox.mounts + "/tmp", "/tmp")) {
    add_top("/tmp/", "/tmp");
  } else if (sandbox.names_in_tmp != nullptr) {
    // In the host's /tmp only the tracer tells this run's files from another's.
    add_top("/tmp/", "/tmp", sandbox.names_in_tmp);
  }
}

fsdiff::Snapshot FileObserver::snapshot(std::function<fsdiff::NormalizeHooks()> hooks_now) {
  options_.filter_now = std::move(hooks_now);
  // A declared root may be missing at first, and a link later.
  std::vector<Fd> held;
  for (size_t i = first_declared_root_; i < roots_.size(); ++i) {
    fsdiff::Root& root = roots_[i];
    auto found = layout_.reach.find(root.seen_path, SafeReader::Use::kRoot);
    root.error = found ? 0 : found.error().error_number;
    root.folder = found ? held.emplace_back(std::move(found->folder)).get() : -1;
    if (!found) continue;
    root.path = found->path;
    root.disposable = found->in_run_root;
  }
  last_snapshot_ = take_snapshot(roots_, options_, last_snapshot_ ? &*last_snapshot_ : nullptr);
  for (size_t i = first_declared_root_; i < roots_.size(); ++i) {
    if (!last_snapshot_->trees[i]->entries.empty()) roots_found_.insert(i);
  }
  return *last_snapshot_;
}

std::vector<std::string> FileObserver::folders() const {
  std::vector<std::string> seen;
  for (const fsdiff::Root& root : roots_) {
    if (!root.top_only) seen.push_back(root.seen_path);
  }
  return seen;
}

std::vector<std::string> FileObserver::missing_roots() const {
  std::vector<std::string> missing;
  for (size_t i = first_declared_root_; i < roots_.size(); ++i) {
    if (!roots_found_.contains(i)) missing.push_back(roots_[i].seen_path);
  }
  return missing;
}

}  // namespace retake::capture
