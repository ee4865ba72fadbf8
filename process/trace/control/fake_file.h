#pragma once

#include <string>

#include "process/trace/file_calls.h"

namespace retake::process::trace {

/// Makes a call that opens a file for reading open one with this content instead.
void open_stand_in(Call& call, const FileCall& file, std::string content);

}  // namespace retake::process::trace
