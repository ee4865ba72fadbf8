#include "cli/suite/discovery.h"

#include <dirent.h>
#include <sys/stat.h>

#include <map>
#include <memory>

#include "base/os/files.h"
#include "base/path.h"
#include "cli/one_scenario.h"
#include "cli/output.h"
#include "schemas/scenario_reader.h"

namespace retake::cli {
namespace {

struct FolderCloser {
  void operator()(DIR* folder) const { closedir(folder); }
};

class ScenarioSearch {
 public:
  Result<> add_operand(const std::string& operand) {
    const auto [given, case_name] = split_scenario_id(operand);
    struct stat info {};
    if (stat(given.c_str(), &info) != 0) {
      return fail(Status::kBadInput, "{}", fail_errno("read", given).value().message);
    }
    const std::string absolute = absolute_path(given);
    const std::string path =
        is_within(absolute, here_) ? relative_path(absolute, here_) : clean_path(given);
    if (S_ISDIR(info.st_mode)) return search(path);
    if (path.ends_with(".baseline.json")) {
      return fail(Status::kBadInput, "{} is a baseline; name its scenario or its folder", path);
    }
    if (case_name.empty()) {
      files_[path].clear();
    } else if (!files_.contains(path) || !files_[path].empty()) {
      files_[path].insert(case_name);
    }
    return {};
  }

  Discovery finish() {
    Discovery found{.baselines = {baselines_.begin(), baselines_.end()},
                    .littered_folders = littered_};
    for (auto& [path, cases] : files_) found.scenarios.push_back({path, std::move(cases)});
    return found;
  }

 private:
  Result<> search(const std::string& folder) {
    std::unique_ptr<DIR, FolderCloser> listing(opendir(folder.c_str()));
    if (!listing) return fail(Status::kBadInput, "{}", fail_errno("list", folder).value().message);
    std::vector<std::string> subfolders;
    while (const dirent* entry = readdir(listing.get())) {
      const std::string_view name = entry->d_name;
      if (name.starts_with(".retake-")) littered_.insert(folder);
      if (name.starts_with('.') || name == "node_modules") continue;
      const std::string path = folder == "." ? std::string(name) : join_path(folder, name);
      if (is_real_folder(*entry, path)) {
        subfolders.push_back(path);
      } else if (is_scenario_name(name)) {
        files_[path].clear();
      } else if (name.ends_with(".baseline.json")) {
        baselines_.insert(path);
      }
    }
    listing.reset();
    for (const auto& subfolder : subfolders) {
      if (const auto searched = search(subfolder); !searched) {
        say(format("warning: {}; scenarios in it are left out", searched.error().message));
      }
    }
    return {};
  }

  static bool is_real_folder(const dirent& entry, const std::string& path) {
    if (entry.d_type != DT_UNKNOWN) return entry.d_type == DT_DIR;
    struct stat info {};
    return lstat(path.c_str(), &info) == 0 && S_ISDIR(info.st_mode);
  }

  std::string here_ = absolute_path(".");
  std::map<std::string, std::set<std::string>> files_;
  std::set<std::string> baselines_;
  std::set<std::string> littered_;
};

}  // namespace

Result<Discovery> discover_scenarios(const std::vector<std::string>& operands) {
  ScenarioSearch search;
  if (operands.empty()) RETAKE_TRY(search.add_operand("."));
  for (const auto& operand : operands) RETAKE_TRY(search.add_operand(operand));
  return search.finish();
}

}  // namespace retake::cli
