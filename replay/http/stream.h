#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "replay/http/reply.h"

// The parts of a streamed body.

namespace retake::replay {

/// A server-sent event as it goes over the wire.
std::string encode_event(std::string_view name, std::string_view id, std::string_view data);
/// Cuts a streamed body into parts by its content alone: at events, at lines, or not at all.
std::vector<Reply::Part> split_stream(const NameValues& headers, std::string_view body);

}  // namespace retake::replay
