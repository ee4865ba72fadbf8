#include "capture/redactions.h"

#include "base/encoding.h"
#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "capture/file_observer.h"
#include "normalize/variables.h"
#include "pty/width.h"

namespace retake::capture {

Redactions::Redactions(const Scenario& scenario, const RunOptions& options, const Plan& plan,
                       const RunLayout& layout)
    : scenario_(scenario),
      options_(options),
      plan_(plan),
      layout_(layout),
      run_id_("run-" + to_hex(random_bytes(16))) {}

void Redactions::add_sensitive(std::string_view text) {
  for (const std::string_view line : split(text, '\n')) {
    if (!trim(line).empty()) sensitive_.emplace_back(trim(line));
  }
}

normalize::RunValues Redactions::values() const {
  normalize::RunValues context{scenario_.normalization};
  context.secrets = options_.more_secrets;
  for (const std::string& name : scenario_.secret_aliases) {
    for (const auto* known :
         {&scenario_.environment, &plan_.inherited, &layout_.variables.environment}) {
      if (const auto found = known->find(name); found != known->end()) {
        context.secrets[name] = found->second;
      }
    }
  }
  context.sensitive = sensitive_;
  context.run_id = run_id_;
  context.stored = stored_;
  context.character_width =
      options_.capture_version == 1 ? pty::version_1_character_width : pty::character_width;
  context.scenario_text = to_json(scenario_.document);
  context.as_version_1 = options_.capture_version == 1;
  context.scenario_is_stored = !options_.audit;
  normalize::add_secret_variables(plan_.inherited, layout_.variables.environment, context);
  return context;
}

/// Where two of these are the same path, the later one names it.
void Redactions::add_paths(normalize::RunValues& context) const {
  const auto name = [&](const std::string& path, std::string placeholder) {
    if (!is_system_folder(path)) context.paths[path] = std::move(placeholder);
  };
  const auto name_file = [&](const std::string& path, const std::string& placeholder) {
    name(real_path(path).value_or(path), placeholder);
    name(path, placeholder);
  };
  name_file(scenario_.origin.project_folder, "<project-dir>");
  name_file(scenario_.origin.folder, "<scenario-dir>");
  for (const fsdiff::RunPaths* paths : {&layout_.host, &layout_.seen}) {
    name(paths->root, "<temporary-root>");
    name(paths->scenario_link(), "<scenario-dir>");
    const bool same = scenario_.origin.project_folder == scenario_.origin.folder;
    name(paths->project_link(), same ? "<scenario-dir>" : "<project-dir>");
  }
  for (size_t i = 0; i < plan_.roots.size(); ++i) {
    if (!is_in_run_root(plan_.roots[i])) name(plan_.roots[i], format("<filesystem-root-{}>", i));
  }
  name(layout_.working_directory, "<working-directory>");
  for (const auto& [program, path] : plan_.programs) {
    if (!is_in_run_root(path)) name_file(path, "<temporary-root>/bin/" + program);
  }
  for (const Plan::Command& command : plan_.commands) {
    if (command.role != Plan::Command::Role::kTarget) continue;
    const std::string path = layout_.seen_path(command.executable);
    if (!is_within(path, layout_.seen.root)) name_file(path, "<executable>");
  }
  for (const std::string& path : terminals_) name(path, "<terminal>");
}

}  // namespace retake::capture
