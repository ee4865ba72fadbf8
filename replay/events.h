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

/// For a run in which no name resolves: an event for each name that was asked for all the same.
void record_unresolved_lookups(EventLog& event_log);
/// Clients open spare connections, and exit at any time. So to leave in mid-handshake is a failure
/// only where no request reached that host, as when a client distrusts it and sends no alert.
void record_abandoned_handshakes(EventLog& event_log);

/// The event log's events as a capture holds them. With `unordered`, whole exchanges are sorted.
std::vector<Exchange::Entry> normalized_events(EventLog& event_log, const Scrubber& scrubber,
                                               bool unordered);
/// `normalize_words` sees a whole command line, in which a flag may give the next word away.
using WordsMap = std::function<std::vector<std::string>(std::vector<std::string>)>;
std::vector<ShimCall> normalized_shim_calls(EventLog& event_log, const Scrubber& scrubber,
                                            const WordsMap& normalize_words, bool unordered);

}  // namespace retake::replay
