#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "audit/view/toolchains.h"
#include "base/json.h"
#include "schemas/problem.h"
#include "schemas/scenario.h"

namespace retake::audit {

inline constexpr std::string_view kDecoyName = "DECOY";

/// Made-up credentials in the run's HOME.
struct Decoys {
  std::string value;            ///< What each of them holds.
  std::set<std::string> paths;  ///< Absolute, as the run sees them.
};

/// The scenario for `retake audit -- CMD`. `path` is the caller's PATH, or empty to leave it out.
Json scenario_for_command(const std::vector<std::string>& command, std::string_view path);

/// What is judged and attested is `folder`, so a scenario may run nowhere else.
std::vector<Problem> check_folder(const Scenario& scenario, const std::string& folder);

/// Makes a scenario, which may come from the audited folder, fit for an audit of `folder`: traced,
/// with budgets for a real repository, and without the keys that could hide something.
Decoys prepare_scenario(Scenario& scenario, const std::string& folder,
                        std::optional<std::int64_t> timeout_ms);

/// Links the run's HOME to the user's toolchains, and passes on the variables that locate them.
void add_toolchains(Scenario& scenario, const Toolchains& toolchains, bool with_variables);

}  // namespace retake::audit
