#pragma once

#include <set>
#include <string>
#include <vector>

#include "replay/event_log.h"
#include "replay/scrubber.h"

namespace retake::replay {

/// Records as unscripted each name that was looked up and never led to a request. The others need
/// no event, and would get none behind a proxy, where the client looks nothing up.
void record_unused_lookups(EventLog& event_log, const std::set<std::string>& unremarkable_names);

/// The event log's events as a capture holds them. With `unordered`, whole exchanges are sorted.
std::vector<Exchange::Entry> normalized_events(EventLog& event_log, const Scrubber& scrubber,
                                               bool unordered);
std::vector<ShimCall> normalized_shim_calls(EventLog& event_log, const Scrubber& scrubber,
                                            bool unordered);

}  // namespace retake::replay
