#include "cli/suite/discovery.h"

#include <dirent.h>
#include <sys/stat.h>

#include <map>
#include <memory>

#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/one_scenario.h"
#include "cli/suite/included_files.h"
#include "schemas/document/checker.h"
#include "schemas/scenario_reader.h"
#include "schemas/text_test.h"

namespace retake::cli {
namespace {

struct FolderCloser {
  void operator()(DIR* folder) const { closedir(folder); }
};

/// What a file that a search passes over was probably meant to be called, or "".
std::string meant_name(const std::string& path) {
  const std::string name = to_lower(base_name(path));
  if (!contains(name, "ake") && !contains(name, "ret")) return "";
  if (name.ends_with('~') || name.ends_with(".baseline.json")) return "";
  if (name == "retake.json" || edit_distance(name, "retake.yaml") <= 1 ||
      edit_distance(name, "retake.yml") <= 1) {
    const auto document = Checker().load(path);
    return document && document->find("defaults") != nullptr ? "retake.yaml" : "";
  }
  for (const std::string_view suffix : {".retake.yaml", ".retake.yml", ".retake.json"}) {
    // Scenarios that are only ever named on the command line may be called a_retake.yaml.
    const size_t last_dot = name.rfind('.');
    const size_t dot = last_dot == 0 ? std::string::npos : name.rfind('.', last_dot - 1);
    if (dot == std::string::npos || edit_distance(name.substr(dot), suffix) > 1) continue;
    if (ScenarioFile::load(path)) return format("{}{}", base_name(path).substr(0, dot), suffix);
  }
  return "";
}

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
    if (S_ISDIR(info.st_mode)) {
      const size_t before = matches_;
      RETAKE_TRY(search(path));
      found_.searched_a_folder = true;
      if (matches_ == before) found_.empty_operands.push_back(operand);
      return {};
    }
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
    found_.baselines = {baselines_.begin(), baselines_.end()};
    found_.cassettes = {cassettes_.begin(), cassettes_.end()};
    for (auto& [path, cases] : files_) {
      found_.obstacles.erase(path);
      found_.scenarios.push_back({path, std::move(cases)});
    }
    return std::move(found_);
  }

 private:
  Result<> search(const std::string& folder) {
    std::unique_ptr<DIR, FolderCloser> listing(opendir(folder.c_str()));
    if (!listing) return fail(Status::kBadInput, "{}", fail_errno("list", folder).value().message);
    std::vector<std::string> subfolders;
    std::string project_file;
    while (const dirent* entry = readdir(listing.get())) {
      const std::string_view name = entry->d_name;
      if (name.starts_with(".retake-")) found_.littered_folders.insert(folder);
      if (name.starts_with('.') || name == "node_modules" || name == "lost+found") continue;
      const std::string path = folder == "." ? std::string(name) : join_path(folder, name);
      if (is_real_folder(*entry, path)) {
        subfolders.push_back(path);
      } else if (name == "retake.yaml" || name == "retake.yml") {
        project_file = path;
      } else if (is_scenario_name(name) || (text_format_of(name) && included_.includes(path))) {
        files_[path].clear();
        ++matches_;
      } else if (name.ends_with(".baseline.json")) {
        baselines_.insert(path);
      } else if (name.ends_with(".har")) {
        cassettes_.insert(path);
      } else if (const std::string meant = meant_name(path); !meant.empty()) {
        found_.obstacles[path] =
            format("this file is passed over; did you mean to call it {}?", meant);
        ++matches_;
      }
    }
    listing.reset();
    for (const auto& subfolder : subfolders) {
      if (const auto searched = search(subfolder); !searched) {
        found_.obstacles[subfolder] = format(
            "{}, so its scenarios would be left out; name the other folders, or let it be read",
            searched.error().message);
        ++matches_;
      }
    }
    if (project_file.empty()) return {};
    if (const auto idle = included_.idle_globs(project_file); !idle.empty()) {
      found_.obstacles[project_file] =
          format("include: no cram file, and no page with a command, matches {}", join(idle, ", "));
      ++matches_;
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
  std::set<std::string> cassettes_;
  IncludedFiles included_;
  Discovery found_;
  size_t matches_ = 0;
};

}  // namespace

Result<Discovery> discover_scenarios(const std::vector<std::string>& operands) {
  ScenarioSearch search;
  if (operands.empty()) RETAKE_TRY(search.add_operand("."));
  for (const auto& operand : operands) RETAKE_TRY(search.add_operand(operand));
  return search.finish();
}

std::string search_folder_of(const Scenario& scenario) {
  const std::string here = absolute_path(".");
  const std::string& project = scenario.origin.project_folder;
  return here != "/" && is_within(project, here) ? here : project;
}

bool visit_scenarios(const std::set<std::string>& folders,
                     const std::function<void(const Scenario&)>& visit) {
  if (folders.empty()) return true;
  const auto found = discover_scenarios({folders.begin(), folders.end()});
  if (!found) return false;
  bool all_read = found->obstacles.empty();
  for (const ScenarioPath& named : found->scenarios) {
    const auto file = ScenarioFile::load(named.path);
    all_read = all_read && file.has_value();
    for (size_t index = 0; file && index < file->size(); ++index) {
      if (const auto scenario = file->scenario(index)) visit(*scenario);
    }
  }
  return all_read;
}

}  // namespace retake::cli
