#include "capture/plan/populate_root.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "fsdiff/file_placer.h"
#include "schemas/names.h"

namespace retake::capture {
namespace {

std::map<std::string, std::string> default_environment(const Scenario& scenario, const Plan& plan,
                                                       const RunLayout& layout) {
  std::map<std::string, std::string> environment = plan.inherited;
  environment.insert({{"HOME", layout.seen.home()},
                      {"TMPDIR", layout.seen.tmp()},
                      {"TERM", scenario.terminal.term},
                      {"PWD", layout.working_directory},
                      {"PATH", kDefaultPath},
                      {"LANG", "C.UTF-8"},
                      {"TZ", "UTC"},
                      {"ESCDELAY", "25"}});
  return environment;
}

Result<> link_in_root(const std::string& target, const std::string& path) {
  if (::symlink(target.c_str(), path.c_str()) != 0) return fail_errno("create", path);
  return {};
}

/// Python finds its virtual environment only beside the path that it is called by.
Result<> offer_program(const std::string& program, const std::string& place) {
  if (is_python(program) && path_exists(parent_path(parent_path(program)) + "/pyvenv.cfg")) {
    return write_file(place, format("#!/bin/sh\nexec {} \"$@\"\n", shell_quote(program)), 0755);
  }
  return link_in_root(program, place);
}

/// Fills in the entry's values. Its path then counts from HOME where the result is true, and else
/// from the working directory.
Result<bool> resolve_entry(const Scenario& scenario, const RunLayout& layout, FileEntry& entry) {
  std::string& path = entry.path = layout.variables.expand(entry.path);
  const bool in_home = path.starts_with("~/") || is_within(path, layout.seen.home());
  if (in_home) {
    path = path.starts_with('~') ? path.substr(2) : relative_path(path, layout.seen.home());
  } else if (is_within(path, layout.working_directory)) {
    path = relative_path(path, layout.working_directory);
  }
  if (entry.kind == FileEntry::Kind::kFrom) {
    const std::string source = layout.seen_path(fill_host_folders(scenario, entry.value));
    const auto found = layout.reach.find(source, SafeReader::Use::kSource);
    if (!found) {
      return fail(Status::kBadInput, "{}: files: {}: {}", to_string(entry.place),
                  printable(entry.value), found.error().message);
    }
    entry.value = found->path;
  } else if (entry.kind != FileEntry::Kind::kBytes) {
    entry.value = layout.variables.expand(entry.value);
  }
  return in_home;
}

Result<> place_files(const Scenario& scenario, const RunLayout& layout) {
  const std::string folder = layout.host_path(".");
  fsdiff::FilePlacer home(layout.host.home());
  fsdiff::FilePlacer work(folder);
  std::vector<std::pair<FileEntry, bool>> entries;
  for (FileEntry entry : scenario.files) {
    RETAKE_ASSIGN(const bool in_home, resolve_entry(scenario, layout, entry));
    entries.emplace_back(std::move(entry), in_home);
  }
  const auto refuse = [](const FileEntry& entry, const Error& error) {
    return fail(error.status, "{}: files: {}", to_string(entry.place), error.message);
  };
  const bool is_users =
      !is_within(folder, layout.host.root) && layout.working_directory_view.empty();
  for (size_t left = is_users ? entries.size() : 0; left > 0; --left) {
    const auto& [entry, in_home] = entries[left - 1];
    const auto checked = in_home ? Result<>() : work.check_against_existing(entry.path, entry);
    if (!checked) return refuse(entry, checked.error());
  }
  for (const auto& [entry, in_home] : entries) {
    const auto placed = (in_home ? home : work).place(entry.path, entry);
    if (!placed) return refuse(entry, placed.error());
  }
  return {};
}

}  // namespace

RunLayout bare_layout(const Scenario& scenario, const Plan& plan, const fsdiff::RunPaths& host,
                      const fsdiff::RunPaths& seen, const std::string& run_id) {
  RunLayout layout{host, seen};
  const bool fresh = plan.working_directory.empty();
  layout.working_directory = fresh ? seen.work() : plan.working_directory;
  layout.variables.values = {{"workspace", layout.working_directory},
                             {"home", seen.home()},
                             {"scenario_dir", seen.scenario_link()},
                             {"project_dir", seen.project_link()}};
  for (const auto& [name, path] : plan.programs) {
    layout.programs[name] = is_in_run_root(path) ? layout.seen_path(path) : path;
  }
  layout.variables.environment = default_environment(scenario, plan, layout);
  layout.variables.environment["REA_PROCESS_RUN_ID"] = run_id;
  for (const auto& [name, value] : scenario.environment) layout.variables.environment[name] = value;
  return layout;
}

void fill_scenario_environment(const Scenario& scenario, const Plan& plan, RunLayout& layout) {
  auto& environment = layout.variables.environment;
  auto defaults = default_environment(scenario, plan, layout);
  auto written = scenario.environment;
  for (auto& [name, value] : written) {
    value = environment[name];  // The network may have added to it, as to NODE_OPTIONS.
    environment.erase(name);
    environment.insert(defaults.extract(name));
  }
  layout.variables.set_environment(std::move(written), true);
  std::string& path = environment["PATH"];
  if (!layout.programs.empty()) path = format("{}:{}", layout.seen.bin(), path);
  if (!scenario.command_shims.empty()) path = format("{}:{}", layout.seen.shims(), path);
}

Result<> populate_root(const Scenario& scenario, const RunLayout& layout) {
  const fsdiff::RunPaths& host = layout.host;
  // Each entry in the root costs time, so the links are made only for a scenario that may use them.
  const std::string written = to_json(scenario.document);
  if (contains(written, "{{scenario_dir}}")) {
    RETAKE_TRY(link_in_root(scenario.origin.folder, host.scenario_link()));
  }
  if (contains(written, "{{project_dir}}")) {
    RETAKE_TRY(link_in_root(scenario.origin.project_folder, host.project_link()));
  }
  if (!layout.programs.empty()) RETAKE_TRY(make_folders(host.bin(), 0755));
  for (const auto& [name, path] : layout.programs) {
    RETAKE_TRY(offer_program(path, join_path(host.bin(), name)));
  }
  if (scenario.script) {
    RETAKE_TRY(write_file(host.script(), layout.variables.expand(*scenario.script)));
    fsdiff::set_given_time(AT_FDCWD, host.script().c_str());
  }
  fsdiff::set_given_time(AT_FDCWD, host.root.c_str());
  return place_files(scenario, layout);
}

Result<std::string> read_input(const Scenario& scenario, const InputSource& input,
                               const RunLayout& layout) {
  if (input.from.empty()) return layout.variables.expand(input.text);
  const std::string path = layout.seen_path(fill_host_folders(scenario, input.from));
  return layout.reach.read(path, SafeReader::Use::kSource).map_error([&](Error error) {
    error.message = format("stdin: {}: {}", printable(input.from), error.message);
    return error;
  });
}

}  // namespace retake::capture
