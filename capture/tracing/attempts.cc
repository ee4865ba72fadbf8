#include "capture/tracing/attempts.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "capture/file_observer.h"
#include "normalize/normalizer.h"

namespace retake::capture {
namespace {

/// Whether a program tries to write there depends on who runs it, and on how old a cache is.
constexpr std::string_view kHostHousekeeping[] = {
    "/proc/self",     "/proc/thread-self", "/proc/<pid>",      "/run/utmp",
    "/var/run/utmp",  "/var/log/wtmp",     "/var/log/lastlog", "/var/cache/fontconfig",
    "/var/cache/man", "/run/mount",        "/run/blkid"};

}  // namespace

std::optional<Access> as_attempt(Access access, const process::trace::Places& places,
                                 const normalize::Normalizer& normalizer) {
  constexpr std::string_view kUnix = "unix ";
  if (access.kind == "read_hidden") return access;
  const size_t start = access.target.starts_with(kUnix) ? kUnix.size() : 0;
  const std::string path = access.target.substr(start);
  const auto holds_path = [&](std::string_view folder) { return is_within(path, folder); };
  const std::string_view name_in_tmp = places.name_in_tmp(path);
  if (std::any_of(std::begin(kHostHousekeeping), std::end(kHostHousekeeping), holds_path) ||
      (!name_in_tmp.empty() && is_temporary_housekeeping(name_in_tmp))) {
    return std::nullopt;
  }
  const size_t name = path.starts_with('@') ? 1 : path.rfind('/') + 1;
  const bool is_named_for_now = contains(path.substr(name), "tmp") ||
                                contains(path.substr(name), "temp") ||
                                name_in_tmp == path.substr(name);
  if (!path.starts_with('@') && !holds_path("/dev/shm") &&
      !(access.refused && name > 0 && is_named_for_now)) {
    return access;
  }
  access.target.resize(start + name);
  access.target += normalizer.temporary_name(std::string_view(path).substr(name));
  return access;
}

}  // namespace retake::capture
