#include "cli/suite/included_files.h"

#include "base/path.h"
#include "schemas/document/checker.h"
#include "schemas/scenario_reader.h"
#include "schemas/text_test.h"

namespace retake::cli {

IncludedFiles::Project& IncludedFiles::project_at(const std::string& folder) {
  const auto [file, is_new_folder] = project_files_.try_emplace(folder);
  if (is_new_folder) file->second = find_project_file(folder);
  const auto [project, is_new] = projects_.try_emplace(file->second);
  if (!is_new || file->second.empty()) return project->second;
  project->second.folder = parent_path(file->second);
  // What is wrong with the file is told when a test is read.
  const Json document = Checker().load(file->second).value_or(Json());
  const Json& listed = document["include"];
  for (std::string glob : listed.is_string() ? std::vector{listed.text()} : texts_of(listed)) {
    if (glob.starts_with("./")) glob.erase(0, 1);
    project->second.all.add(glob);
    if (!glob.starts_with('!')) project->second.idle[glob].add(glob);
  }
  return project->second;
}

bool IncludedFiles::includes(const std::string& path) {
  const std::string absolute = absolute_path(path);
  Project& project = project_at(parent_path(absolute));
  if (project.folder.empty()) return false;
  const std::string relative = relative_path(absolute, project.folder);
  if (!project.all.selects(relative, false)) return false;
  if (text_format_of(path) == TextFormat::kMarkdown) {
    if (const auto page = read_text_test(path); page && page->commands.empty()) return false;
  }
  std::erase_if(project.idle,
                [&](const auto& glob) { return glob.second.selects(relative, false); });
  return true;
}

std::vector<std::string> IncludedFiles::idle_globs(const std::string& project_file) {
  std::vector<std::string> globs;
  const std::string folder = parent_path(absolute_path(project_file));
  const Project& project = project_at(folder);
  for (const auto& [glob, matcher] : project.idle) {
    if (project.folder == folder) globs.push_back(glob);
  }
  return globs;
}

}  // namespace retake::cli
