#pragma once

#include <string>
#include <string_view>

#include "cli/command.h"

// The files that users keep, which no output of retake may replace.

namespace retake::cli {

enum class Stored {
  kNothing,
  kScenario,
  kTextTest,
  kDefaults,
  kBaseline,
  kCassette,
  kPolicy,
  kKey
};

/// Links are followed. Anything else, such as a FIFO, is not safe to read.
bool is_regular_file(const std::string& path);

/// No later output may replace this file. `what` follows "PATH is" in the refusal.
void protect_input(const std::string& path, std::string_view what);
/// The operands, and the files of --policy, --key and --upstream-ca.
void protect_inputs(const Arguments& arguments);

/// Refuses, as bad input, a file that is a protected input or that is stored as another kind than
/// `own`, by its name or by its content.
Result<> check_replaceable(const std::string& path, Stored own);
/// The same by the name alone, so for a file that is yet to be written too.
Result<> check_name_is_free(const std::string& path, Stored own);

}  // namespace retake::cli
