#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

// Parsing, --help, the man page and the shell completions all come from these descriptions.

namespace retake::cli {

struct Flag {
  std::string name;   ///< "--output"
  std::string value;  ///< "FILE"; empty for a switch. FILE and PATH complete as paths.
  std::string help;
  char letter = 0;                   ///< 'o' for -o.
  bool repeatable = false;           ///< Otherwise a second value is an error.
  std::vector<std::string> choices;  ///< Any letter case is taken, and given back as listed here.
};

/// A command line that fits its Command. Flags are asked for by their long name: "--output".
struct Arguments {
  std::vector<std::string> operands;
  std::vector<std::string> program;  ///< The words after "--", for Command::takes_program.
  std::map<std::string, std::vector<std::string>, std::less<>> flags;

  bool has(std::string_view flag) const { return flags.contains(flag); }
  /// Empty where the flag is absent. A flag that is given never has an empty value.
  const std::string& value(std::string_view flag) const;
  const std::vector<std::string>& values(std::string_view flag) const;
  Result<std::optional<std::int64_t>> integer(std::string_view flag, std::int64_t least,
                                              std::int64_t most) const;
};

inline constexpr size_t kAnyNumber = SIZE_MAX;

struct Command {
  std::string usage;        ///< What follows the flags: "[PATH...]", "-- CMD...".
  std::string description;  ///< Paragraphs, each on one line; they are wrapped where shown.
  size_t least_operands = 0;
  size_t most_operands = 0;
  bool takes_program = false;
  /// It starts processes. A fork has no children that retake inherited from a shell, so every
  /// process that it waits for or kills is its own.
  bool runs_in_worker = false;
  std::vector<Flag> flags;  ///< Every command also gets --help and --color.
  /// An error is printed as "retake: MESSAGE", and its status is the exit status.
  Result<Status> (*run)(const Arguments&) = nullptr;
};

/// One at namespace scope adds a command. `describe` is called only where it is needed.
///
///     const CommandEntry kShowEntry("show", "Draw a capture", describe_show);
struct CommandEntry {
  CommandEntry(const char* command_name, const char* one_line, Command (*describer)()) noexcept;

  std::string_view name;
  std::string_view summary;
  Command (*describe)();
  const CommandEntry* next;
};

/// In the order of the manual.
std::vector<const CommandEntry*> all_commands();
/// With the flags that every command has.
Command describe_fully(const CommandEntry& entry);

}  // namespace retake::cli
