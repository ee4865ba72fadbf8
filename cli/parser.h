#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace retake::cli {

/// `words` follow the command's name. With --help among them, operands are not counted.
Result<Arguments> parse_arguments(const Command& command, std::vector<std::string> words);

}  // namespace retake::cli
