#pragma once

#include <functional>
#include <set>
#include <string>

#include "capture/run_options.h"
#include "cli/suite/selection.h"

namespace retake::cli {

/// Runs a selection, and says whether a signal stopped it. The first round has every scenario.
using WatchRound = std::function<Result<bool>(const Selection&, bool is_first)>;

/// Runs the selected scenarios, and from then on those whose inputs change, until SIGINT, SIGTERM
/// or SIGHUP. `outputs` are the files that a round writes. The status is 1 where a scenario's last
/// run did not pass.
Result<Status> watch_scenarios(Criteria criteria, const capture::RunOptions& options,
                               const std::set<std::string>& outputs, const WatchRound& run);

}  // namespace retake::cli
