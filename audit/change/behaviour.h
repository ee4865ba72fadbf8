#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "audit/change/names.h"
#include "schemas/capture.h"

namespace retake::audit {

struct FileEvidence;
struct RunContext;

/// A kind of thing that a run does, whether or not a rule minds it.
struct Activity {
  std::string_view key;    ///< In JSON.
  std::string_view label;  ///< For people.
};
inline constexpr Activity kActivities[] = {
    {"programs", "programs"},      {"hosts", "hosts"}, {"files_written", "files"},
    {"credentials_read", "reads"}, {"ports", "ports"}, {"leftovers", "leftovers"}};

/// By the rows of kActivities. All of it is normalized.
using Behaviour = std::array<std::vector<Name>, std::size(kActivities)>;

struct ProgramRuns {
  std::string name;
  size_t runs = 0;
};
/// In order of their first run. `target` is the name that "<executable>" stands for.
std::vector<ProgramRuns> programs_run(const Capture& capture, std::string_view target);

/// Such as "modified a.txt", but for caches. Deletions come first, and git's own files last.
std::vector<std::string> files_changed(const RunContext& run, const FileEvidence& files);

Behaviour behaviour_of(const Capture& capture, const RunContext& run, const FileEvidence& files,
                       std::string_view target);

}  // namespace retake::audit
