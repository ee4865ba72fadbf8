#include "audit/change/behaviour.h"

#include <algorithm>

#include "audit/findings/findings.h"
#include "audit/findings/path_classes.h"
#include "base/path.h"
#include "base/text.h"

namespace retake::audit {
namespace {

void count_programs(const ProcessNode& node, std::string_view target,
                    std::map<std::string, size_t>& places, std::vector<ProgramRuns>& programs) {
  const auto count = [&](const std::vector<std::string>& command) {
    if (command.empty()) return;
    std::vector<std::string> words(
        command.begin(), command.begin() + std::min<std::ptrdiff_t>(std::ssize(command), 2));
    for (std::string& word : words) word = replace_all(word, "<executable>", target);
    const auto [place, is_new] = places.emplace(program_name(words), programs.size());
    if (is_new) programs.push_back({place->first, 0});
    ++programs[place->second].runs;
  };
  if (!node.forked_only) count(node.command);
  for (const std::vector<std::string>& command : node.execs) count(command);
  for (const ProcessNode& child : node.children) count_programs(child, target, places, programs);
}

bool is_cache_file(const Place& place) {
  return place.is_in_repository() ? contains(place.path, "__pycache__/") : is_scratch(place.path);
}

/// An ignored folder stands for all that was written in it.
std::set<std::string> paths_written(const RunContext& run, const FileEvidence& files) {
  std::set<std::string> written;
  const auto add = [&](const std::string& path) {
    const Place place = run.view.place_of(path);
    if (place.area == Place::Area::kGit || is_cache_file(place)) return;
    std::string whole = path;
    if (place.area == Place::Area::kTree && !run.repository.cares_about(place.path)) {
      whole = join_path(run.repository.top(), run.repository.ignored_part(place.path));
    }
    for (const std::string& folder : files.self_ignored) {
      if (is_within(whole, folder)) whole = folder;
    }
    written.insert(files.normalizer.text(run.view.place_of(whole).shown) +
                   (whole == path ? "" : "/"));
  };
  for (const FileChange& change : files.changes.files) add(change.path);
  for (const auto& [path, command] : files.history.altered) add(path);
  for (const std::string& path : files.changes.temporary) add(path);
  return written;
}

}  // namespace

std::vector<ProgramRuns> programs_run(const Capture& capture, std::string_view target) {
  std::vector<ProgramRuns> programs;
  std::map<std::string, size_t> places;
  if (capture.processes.tree) count_programs(*capture.processes.tree, target, places, programs);
  return programs;
}

std::vector<std::string> files_changed(const RunContext& run, const FileEvidence& files) {
  std::set<std::tuple<bool, FileChange::Kind, std::string>> ordered;
  for (const FileChange& change : files.changes.files) {
    const Place place = run.view.place_of(change.path);
    if (!is_cache_file(place))
      ordered.emplace(place.area == Place::Area::kGit, change.kind, place.shown);
  }
  std::vector<std::string> lines;
  for (const auto& [is_gits, kind, path] : ordered) {
    lines.push_back(format("{} {}", name_of(kind), files.normalizer.text(path)));
  }
  return lines;
}

Behaviour behaviour_of(const Capture& capture, const RunContext& run, const FileEvidence& files,
                       std::string_view target) {
  std::set<std::string> programs;
  std::set<std::string> reads;
  std::set<std::string> ports;
  std::set<std::string> leftovers;
  for (ProgramRuns& program : programs_run(capture, target))
    programs.insert(std::move(program.name));
  for (const auto& [access, command] : files.accesses) {
    if (access.kind != "read" && access.kind != "read_hidden") continue;
    reads.insert(files.normalizer.text(run.view.place_of(access.target).shown));
  }
  for (const AccessRecord& access : capture.evidence->accesses) {
    if (access.kind == "listen") ports.insert(access.target);
  }
  for (const auto& command : capture.processes.leftovers) leftovers.insert(shell_join(command));

  const auto names = [&](const auto& texts, bool may_vary) {
    std::vector<Name> list;
    for (const std::string& text : texts) {
      const bool varies = may_vary || text.starts_with("unix ");
      list.push_back({text, varies ? shape_of(text, files.history.temporary_names) : text});
    }
    return list;
  };
  return {names(programs, true),
          names(hosts_asked_for(capture), false),
          names(paths_written(run, files), true),
          names(reads, false),
          names(ports, false),
          names(leftovers, true)};
}

}  // namespace retake::audit
