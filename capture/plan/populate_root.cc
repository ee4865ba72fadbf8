#include "capture/plan/populate_root.h"

#include <unistd.h>

#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "schemas/names.h"

namespace retake::capture {
namespace {

std::map<std::string, std::string> default_environment(const Scenario& scenario,
                                                       const Launch& launch,
                                                       const Surroundings& surroundings) {
  std::map<std::string, std::string> environment = launch.inherited;
  environment.insert({{"HOME", surroundings.seen.home()},
                      {"TMPDIR", surroundings.seen.tmp()},
                      {"TERM", scenario.terminal.term},
                      {"PWD", surroundings.working_directory},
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

Result<> place_entry(const Scenario& scenario, FileEntry entry, const Surroundings& surroundings) {
  std::string path = surroundings.fill(entry.path);
  std::string folder = surroundings.host_path(".");
  if (path.starts_with("~/")) {
    folder = surroundings.host.home();
    path.erase(0, 2);
  } else if (is_within(path, surroundings.seen.home())) {
    folder = surroundings.host.home();
    path = relative_path(path, surroundings.seen.home());
  } else if (is_within(path, surroundings.working_directory)) {
    path = relative_path(path, surroundings.working_directory);
  }
  if (entry.kind == FileEntry::Kind::kFrom) {
    const std::string source = surroundings.seen_path(fill_host_folders(scenario, entry.value));
    const auto found = surroundings.reach.find(source, SafeReader::Use::kSource);
    if (!found) {
      return fail(Status::kBadInput, "{}: files: {}: {}", to_string(entry.place),
                  printable(entry.value), found.error().message);
    }
    entry.value = found->path;
  } else if (entry.kind != FileEntry::Kind::kBytes) {
    entry.value = surroundings.fill(entry.value);
  }
  return fsdiff::place_file(folder, path, entry).map_error([&](Error error) {
    error.message = format("{}: files: {}", to_string(entry.place), error.message);
    return error;
  });
}

}  // namespace

Surroundings bare_surroundings(const Scenario& scenario, const Launch& launch,
                               const fsdiff::RunPaths& host, const fsdiff::RunPaths& seen,
                               const std::string& run_id) {
  Surroundings surroundings{host, seen};
  const bool fresh = launch.working_directory.empty();
  surroundings.working_directory = fresh ? seen.work() : launch.working_directory;
  surroundings.values = {{"workspace", surroundings.working_directory},
                         {"home", seen.home()},
                         {"scenario_dir", seen.scenario_link()},
                         {"project_dir", seen.project_link()}};
  for (const auto& [name, path] : launch.programs) {
    surroundings.programs[name] = is_in_run_root(path) ? surroundings.seen_path(path) : path;
  }
  surroundings.environment = default_environment(scenario, launch, surroundings);
  surroundings.environment["REA_PROCESS_RUN_ID"] = run_id;
  for (const auto& [name, value] : scenario.environment) surroundings.environment[name] = value;
  return surroundings;
}

void fill_scenario_environment(const Scenario& scenario, const Launch& launch,
                               Surroundings& surroundings) {
  auto& environment = surroundings.environment;
  // A value waits for the other variables that it names. One that names itself gets the default.
  std::map<std::string, std::string> pending;
  auto defaults = default_environment(scenario, launch, surroundings);
  for (const auto& [name, written] : scenario.environment) {
    pending.insert(environment.extract(name));
    environment.insert(defaults.extract(name));
  }
  const auto waits = [&](const std::string& name, const std::string& value) {
    for (size_t at = 0; (at = value.find("{{env.", at)) != std::string::npos; ++at) {
      const std::string other = value.substr(at + 6, value.find("}}", at) - at - 6);
      if (other != name && pending.contains(other)) return true;
    }
    return false;
  };
  while (!pending.empty()) {
    auto next = pending.begin();
    while (next != pending.end() && waits(next->first, next->second)) ++next;
    if (next == pending.end()) next = pending.begin();
    environment[next->first] = surroundings.fill(next->second);
    pending.erase(next);
  }
  std::string& path = environment["PATH"];
  if (!surroundings.programs.empty()) path = format("{}:{}", surroundings.seen.bin(), path);
  if (!scenario.command_shims.empty()) path = format("{}:{}", surroundings.seen.shims(), path);
}

Result<> populate_root(const Scenario& scenario, const Surroundings& surroundings) {
  const fsdiff::RunPaths& host = surroundings.host;
  // Each entry in the root costs time, so the links are made only for a scenario that may use them.
  const std::string written = to_json(scenario.document);
  if (contains(written, "{{scenario_dir}}")) {
    RETAKE_TRY(link_in_root(scenario.origin.folder, host.scenario_link()));
  }
  if (contains(written, "{{project_dir}}")) {
    RETAKE_TRY(link_in_root(scenario.origin.project_folder, host.project_link()));
  }
  if (!surroundings.programs.empty()) RETAKE_TRY(make_folders(host.bin(), 0755));
  for (const auto& [name, path] : surroundings.programs) {
    RETAKE_TRY(link_in_root(path, join_path(host.bin(), name)));
  }
  if (scenario.script) RETAKE_TRY(write_file(host.script(), surroundings.fill(*scenario.script)));
  for (const FileEntry& entry : scenario.files)
    RETAKE_TRY(place_entry(scenario, entry, surroundings));
  return {};
}

Result<std::string> read_input(const Scenario& scenario, const InputSource& input,
                               const Surroundings& surroundings) {
  if (input.from.empty()) return surroundings.fill(input.text);
  const std::string path = surroundings.seen_path(fill_host_folders(scenario, input.from));
  return surroundings.reach.read(path, SafeReader::Use::kSource).map_error([&](Error error) {
    error.message = format("stdin: {}: {}", printable(input.from), error.message);
    return error;
  });
}

}  // namespace retake::capture
