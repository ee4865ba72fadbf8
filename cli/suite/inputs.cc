#include "cli/suite/inputs.h"

#include <sys/stat.h>

#include <cstdlib>

#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "capture/plan/run_layout.h"
#include "cli/program_use.h"

namespace retake::cli {
namespace {

class InputSearch {
 public:
  explicit InputSearch(const Scenario& scenario) : origin_(scenario.origin) {}

  /// One in the run's own root, which starts with `{{` or `~`, is made anew each time.
  void add_path(const std::string& written) {
    const std::string path = replace_all(replace_all(written, "{{scenario_dir}}", origin_.folder),
                                         "{{project_dir}}", origin_.project_folder);
    if (path.starts_with('/')) paths.insert(clean_path(path));
  }

  void add_program(const std::string& name) {
    const char* folders = getenv("PATH");
    if (contains(name, "/")) return add_path(name);
    add_path(find_executable(name, folders != nullptr ? folders : capture::kDefaultPath));
  }

  void add_named_files(const Json& value, std::string_view key) {
    const std::string& text = value.text();
    if ((key == "from" || key == "body_file") && !text.empty() && !text.starts_with("{{")) {
      // It counts from the file that gave it.
      add_path(join_path(origin_.folder, text));
      add_path(join_path(origin_.project_folder, text));
    }
    for (const std::string_view folder : {"{{scenario_dir}}", "{{project_dir}}"}) {
      for (size_t at = 0; (at = text.find(folder, at)) != std::string::npos; ++at) {
        const size_t end = text.find_first_of(" \t\n\"':;,|&<>()$*?", at);
        const std::string path = text.substr(at, end - at);
        const bool has_wildcard = end != std::string::npos && contains("$*?", text.substr(end, 1));
        add_path(has_wildcard && contains(path, "/") ? parent_path(path + "x") : path);
      }
    }
    for (const Json& item : value.items()) add_named_files(item, key);
    for (const JsonMember& member : value.members()) add_named_files(member.value, member.key);
  }

  std::set<std::string> paths;

 private:
  const Scenario::Origin& origin_;
};

void mix_into_stamp(std::uint64_t& stamp, std::uint64_t value) {
  stamp = (stamp ^ value) * 0x9E3779B97F4A7C15;
  stamp ^= stamp >> 29;
}

void stamp_tree(const std::string& path, bool top, const std::set<std::string>& left_out,
                std::uint64_t& stamp, size_t& entries_left) {
  struct stat info {};
  if ((top ? stat(path.c_str(), &info) : lstat(path.c_str(), &info)) != 0) return;
  mix_into_stamp(stamp, std::hash<std::string>()(path) + info.st_mode);
  if (S_ISREG(info.st_mode) || S_ISLNK(info.st_mode)) {
    for (const std::uint64_t value :
         std::initializer_list<std::uint64_t>{info.st_ino, static_cast<std::uint64_t>(info.st_size),
                                              static_cast<std::uint64_t>(info.st_ctim.tv_sec),
                                              static_cast<std::uint64_t>(info.st_ctim.tv_nsec)}) {
      mix_into_stamp(stamp, value);
    }
  }
  if (!S_ISDIR(info.st_mode)) return;
  for (const std::string& name : list_folder(path).value_or(std::vector<std::string>())) {
    const std::string inner = join_path(path, name);
    if (name.starts_with(".retake") || name.ends_with(".baseline.json") || name.ends_with(".t") ||
        name == ".git" || name == "__pycache__" || name == "node_modules" ||
        left_out.contains(inner)) {
      continue;
    }
    if (entries_left == 0) return;
    stamp_tree(inner, false, left_out, stamp, --entries_left);
  }
}

}  // namespace

std::set<std::string> input_paths_of(const Scenario& scenario, const capture::RunOptions& options) {
  InputSearch search(scenario);
  search.add_path(absolute_path(scenario.origin.path));
  // A nearer one may appear.
  for (std::string folder = scenario.origin.folder;; folder = parent_path(folder)) {
    for (const char* name : {"retake.yaml", "retake.yml"}) search.add_path(join_path(folder, name));
    if (folder == "/" || path_exists(join_path(folder, "retake.yaml"))) break;
  }
  search.add_named_files(scenario.document, "");
  search.add_path(scenario.replay.cassette);
  if (contains(scenario.document["stdin"].text(), "TESTDIR"))
    search.add_path(scenario.origin.folder);
  search.add_path(options.executable);
  auto programs = options.programs;
  programs.insert(scenario.programs.begin(), scenario.programs.end());
  for (const auto& [name, path] : programs) search.add_program(path);
  for (const std::string& name : program_names_of(scenario)) {
    if (!programs.contains(name)) search.add_program(name);
  }
  search.add_program(scenario.interpreter.front());
  for (const Service& service : scenario.services) search.add_program(service.command.front());
  return std::move(search.paths);
}

std::uint64_t change_stamp_of(const std::string& path, const std::set<std::string>& left_out) {
  size_t entries_left = 100'000;
  std::uint64_t stamp = 0;
  stamp_tree(path, true, left_out, stamp, entries_left);
  return stamp;
}

}  // namespace retake::cli
