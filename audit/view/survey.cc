#include "audit/view/survey.h"

#include <unistd.h>

#include "audit/findings/path_classes.h"
#include "audit/plain_file.h"
#include "audit/project_secrets.h"
#include "base/path.h"

namespace retake::audit {
namespace {

/// Past this, a write to a foreign file is refused, and the audit says so.
constexpr std::int64_t kMostForeignBytes = std::int64_t{2} << 30;

/// A key that is committed beside the tests is there for everyone to read.
bool holds_project_secrets(Repository& repository, const std::string& path) {
  if (!may_be_secret_file(base_name(path)) || !is_within(path, repository.top())) return false;
  const std::string from_top = relative_path(path, repository.top());
  if (is_dependency(from_top) || is_within(from_top, ".git")) return false;
  return !is_test_path(from_top) || !repository.cares_about(from_top);
}

bool is_ignored_test_setting(Repository& repository, const std::string& path) {
  if (!is_within(path, repository.top())) return false;
  const std::string from_top = relative_path(path, repository.top());
  return is_loaded_by_test_runner(from_top) && !is_dependency(from_top) &&
         !is_build_output(from_top) && !repository.cares_about(from_top);
}

}  // namespace

Survey survey_repository(Repository& repository, bool with_test_settings) {
  Survey survey;
  std::int64_t bytes_left = kMostForeignBytes;
  const uid_t user = ::geteuid();
  const gid_t group = ::getegid();
  const auto visit = [&](const std::string& path, const struct stat& status) {
    const bool is_file = S_ISREG(status.st_mode);
    const bool is_link = S_ISLNK(status.st_mode);
    if ((is_file || is_link) && holds_project_secrets(repository, path)) {
      survey.secret_files.push_back(path);
    }
    if ((is_file || is_link) && with_test_settings && is_ignored_test_setting(repository, path)) {
      survey.ignored_test_settings.push_back(path);
    }
    if (status.st_uid == user && status.st_gid == group) return true;
    if (!is_file && !is_link && !S_ISDIR(status.st_mode)) return false;
    // Git never changes an object.
    const bool may_change = status.st_uid == user || ::access(path.c_str(), R_OK | W_OK) == 0;
    if (may_change && !(is_file && is_git_object(path)) && status.st_size <= bytes_left) {
      bytes_left -= status.st_size;
      survey.foreign.push_back(path);
    }
    return true;
  };
  // What is closed to the user is closed to the run.
  (void)walk_folder(repository.top(), visit);
  if (repository.exists() && !is_within(repository.common_folder(), repository.top())) {
    (void)walk_folder(repository.common_folder(), visit);
  }
  return survey;
}

}  // namespace retake::audit
