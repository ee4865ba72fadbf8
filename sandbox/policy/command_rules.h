#pragma once

#include <set>
#include <string>
#include <vector>

#include "schemas/policy.h"

namespace retake::sandbox {

/// A command that retake itself would start.
struct Command {
  std::string
      executable;  ///< Absolute; "" for a file in the run's own root, which is not made yet.
  std::vector<std::string> arguments;  ///< Without argument 0.
  /// The scenario's key, where the command runs source text that stands there: "script", "setup".
  std::string inline_key;
  std::string source;
};

/// Judges by the Executables and Arguments groups. A refusal never repeats an argument, which may
/// be a secret.
Result<> check_command(const Policy& policy, const Command& command);
/// Judges one variable's name by the Environment group.
Result<> check_variable(const Policy& policy, const std::string& name);

/// The real paths of the programs in the usual folders that `blocked_executables` names, which the
/// sandbox hides from the target's own children.
std::set<std::string> blocked_program_files(const Policy& policy);
/// Whether the program's first operand is a file of source text.
bool is_interpreter(const std::string& executable);
/// The words after "#!" in a script's first line; none for any other file.
std::vector<std::string> shebang_of(const std::string& path);

/// The roots with their links resolved.
std::set<std::string> resolve_roots(const std::vector<std::string>& roots);

}  // namespace retake::sandbox
