#pragma once

#include <string>
#include <vector>

#include "schemas/capture/record_lists.h"

// The parts of a capture that are in no list of kRecordLists, as lines that a person reads in a
// diff. Two records that differ never give the same lines.

namespace retake::compare {

using retake::listing_of;
Listing listing_of(const ServiceEvent& event);
Listing listing_of(const std::vector<std::string>& command);
/// With `unordered`, siblings are sorted.
Listing listing_of(const ProcessNode& tree, bool unordered);

/// Such as "file, mode 0644, 8 bytes, sha256 ...". Size and hash are left out where the text says
/// the same.
std::string describe(const FileState& state);

}  // namespace retake::compare
