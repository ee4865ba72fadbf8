#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "schemas/document/checker.h"
#include "schemas/scenario.h"

// Each of these takes values from a document that has been checked against its table, and reports
// what only a look at several keys can show. What the check refused is null or gone.

namespace retake {

/// Checks `document` and builds its scenario, which is of no use where `checker` has failed.
Scenario build_scenario(Checker& checker, Json document);

/// `steps` and `events`. The replay script, the clock and the target must have been read.
void read_steps_and_events(Checker& checker, const Json& document, Scenario& scenario);

void read_events(Checker& checker, const Json& events, Scenario& scenario);
inline constexpr const char* kInputIsClosed =
    "with pipes, \"stdin\" is all the input and its pipe is closed";

/// `replay`, `command_shims` and `services`. The clock and the files must have been read.
void read_replay_keys(Checker& checker, const Json& document, Scenario& scenario);

/// A command's words. A relative path to its program is made absolute.
std::vector<std::string> read_command(const Checker& checker, const Json& command,
                                      const Scenario& scenario);

/// The checks that a step and the top-level `expect` have in common. `key` is the way to them.
Checks read_checks(Checker& checker, const Json& keys, const std::string& key);
/// `settings` with what `keys` changes. Masks add up.
TerminalSettings read_terminal(const Json& keys, TerminalSettings settings);
std::optional<InputSource> read_input_source(const Checker& checker, const Json& value);

/// Calls `read(item, key)` for each item of a list that the check did not refuse.
template <typename Read>
void each_item(const Json& list, std::string_view key, Read read) {
  for (const Json& item : list.items()) {
    if (!item.is_null()) read(item, format("{}[{}]", key, &item - list.items().data()));
  }
}

/// Tells `checker` of the values in these unchecked documents that no message may show.
void hide_secrets(Checker& checker, const std::vector<const Json*>& documents);

}  // namespace retake
