#pragma once

#include "capture/network/network_plan.h"
#include "capture/observation.h"
#include "replay/dispatcher.h"

namespace retake::capture {

/// What the cassette is to be after a run that recorded or pruned.
Result<NewCassette> make_new_cassette(const NetworkPlan& plan, replay::Dispatcher& dispatcher);
/// For NewCassette::exits.
std::vector<Exit> unchecked_exits(const Observation& observation);

}  // namespace retake::capture
