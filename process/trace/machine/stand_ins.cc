#include "process/trace/machine/stand_ins.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/os/fd.h"
#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"

namespace retake::process::trace {
namespace {

/// Follows the links into /run that every distribution has.
std::string without_run_links(std::string path) {
  if (is_within(path, "/var/run")) return path.substr(4);
  if (is_within(path, "/var/lock")) return "/run" + path.substr(4);
  return path;
}

}  // namespace

StandIns::StandIns(Plan plan) : plan_(std::move(plan)), names_{"..", "var", "run", "lock"} {
  const auto add_names = [this](std::string_view path) {
    for (const std::string_view name : split(path.substr(1), '/')) names_.emplace(name);
  };
  for (const auto& entry : plan_.links) add_names(entry.first);
  for (const std::string& path : plan_.folders) add_names(path);
  for (const auto& entry : plan_.files) add_names(entry.first);
}

bool StandIns::may_reach(std::string_view relative) const {
  while (relative.starts_with("./")) relative.remove_prefix(2);
  return names_.contains(relative.substr(0, relative.find('/')));
}

bool StandIns::is_in_run(const std::string& path) const {
  if (plan_.run_folders.empty() || !is_within(path, "/run")) return false;
  return path == "/run" || std::none_of(plan_.kept.begin(), plan_.kept.end(), [&](auto& kept) {
           return is_within(path, kept) || is_within(kept, path);
         });
}

std::string StandIns::find(const std::string& given, bool to_change) {
  const std::string path = without_run_links(clean_path(given));
  const char* end = given.ends_with('/') ? "/" : "";
  if (is_in_run(path)) {
    // The C library looks for this service in nearly every run.
    if (!is_within(path, "/run/nscd") && made_.insert("/run").second) make_run_folders();
    return plan_.root + path + end;
  }
  if (to_change) return "";
  const auto folder = std::find_if(plan_.folders.begin(), plan_.folders.end(),
                                   [&](const std::string& top) { return is_within(path, top); });
  const bool in_folder = folder != plan_.folders.end();
  if (!in_folder && !plan_.files.contains(path) && !plan_.links.contains(path)) return "";
  const std::string& top = in_folder ? *folder : path;
  if (made_.insert(top).second) make_files(top);
  return plan_.root + path + end;
}

/// What cannot be made is missing to the run.
void StandIns::make_files(const std::string& top) {
  (void)make_folders(plan_.root + (plan_.folders.contains(top) ? top : parent_path(top)), 0755);
  for (const auto& [path, text] : plan_.files) {
    if (!is_within(path, top)) continue;
    const std::string place = plan_.root + path;
    if (path != top) (void)make_folders(parent_path(place), 0755);
    if (write_file(place, text)) ::chmod(place.c_str(), 0644);
  }
  if (const auto link = plan_.links.find(top); link != plan_.links.end()) {
    [[maybe_unused]] const int made = ::symlink(link->second.c_str(), (plan_.root + top).c_str());
  }
}

/// The run can write here, so no link is followed.
void StandIns::make_run_folders() {
  for (const std::string& path : plan_.run_folders) {
    Fd folder(::open(plan_.root.c_str(), O_PATH | O_CLOEXEC));
    for (const std::string_view part : split(std::string_view(path).substr(1), '/')) {
      const std::string name(part);
      ::mkdirat(folder.get(), name.c_str(), 0700);
      folder = Fd(::openat(folder.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    }
  }
}

std::string StandIns::seen_path(std::string real) const {
  const bool is_stand_in = real != plan_.root && is_within(real, plan_.root);
  return is_stand_in ? real.substr(plan_.root.size()) : std::move(real);
}

}  // namespace retake::process::trace
