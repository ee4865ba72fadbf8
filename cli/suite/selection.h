#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/regex.h"
#include "cli/suite/orphans.h"
#include "cli/suite/timings.h"
#include "report/results.h"
#include "schemas/scenario_reader.h"

namespace retake::cli {

/// All that is held of a scenario until its turn comes.
struct SuiteEntry {
  std::string path;
  std::string case_name;
  size_t index_in_file = 0;
  bool readable = true;
  /// Why it is not run: a file that it shares with another scenario, or the fault of a stray.
  std::optional<Problem> refusal;
  /// No scenario, but a file or folder that the search has to complain of.
  bool is_stray = false;
  std::vector<std::string> real_folders;
  std::int64_t expected_us = 0;  ///< With --timings.

  std::string id() const { return report::scenario_id(path, case_name); }
};

/// Loads the scenarios of entries. It holds one file, which a forked worker then need not read.
class EntryLoader {
 public:
  const Checked<ScenarioFile>& file(const std::string& path);
  Checked<Scenario> scenario(const SuiteEntry& entry);

 private:
  std::string path_;
  std::optional<Checked<ScenarioFile>> file_;
};

struct Criteria {
  std::vector<std::string> operands;
  std::optional<Regex> filter;
  std::vector<std::string> tags;
  std::vector<std::string> skip_tags;
  bool only_failed = false;
  std::optional<report::Shard> shard;
  std::optional<Timings> timings;
  bool records_network = false;
  OrphanAction orphans = OrphanAction::kWarn;
};

struct Selection {
  /// By path and case. A file that cannot be read is always among them: it might have matched.
  std::vector<SuiteEntry> entries;
  size_t found = 0;    ///< Before any criterion but the operands.
  size_t matched = 0;  ///< Before sharding.
  std::optional<report::Shard> shard;
  std::vector<std::string> orphans;
  bool all_read = true;  ///< Every folder and every scenario file of the search.
  /// Of the scenarios that matched, in every shard.
  std::set<std::string> program_names;
  bool has_cassette = false;
  bool has_timings = false;
  std::set<std::string> littered_folders;
};

Result<Selection> select_scenarios(const Criteria& criteria, EntryLoader& loader);
/// Says why nothing matched.
Failure empty_selection_error(const Criteria& criteria, const Selection& selection);

}  // namespace retake::cli
