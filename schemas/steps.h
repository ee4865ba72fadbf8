#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/json.h"
#include "schemas/common.h"

namespace retake {

/// The name by which steps know the top-level target.
inline constexpr const char* kMainProgram = "main";

/// Text given in the scenario, or the content of a file.
struct InputSource {
  std::string text;
  std::string from;
};

struct ShellLine {
  std::string run;
  std::optional<InputSource> input;
  SourceLocation place;
};

enum class Stdio { kTerminal, kPipes };

struct TerminalSettings {
  TerminalSize size;
  std::string term = "xterm-256color";
  std::uint32_t foreground = 0xFFFFFF;  ///< 0xRRGGBB
  std::uint32_t background = 0x000000;
  std::vector<Rectangle> mask;  ///< Blank on every screen.
};

struct TextChecks {
  std::vector<std::string> contains;
  std::vector<std::string> absent;
  std::vector<std::string> regexes;
  Json json;  ///< Null where there is no such check.

  bool empty() const {
    return contains.empty() && absent.empty() && regexes.empty() && json.is_null();
  }
};

/// An `expect`. Its own text checks look at all of the output.
struct Checks : TextChecks {
  std::optional<int> exit_code;
  std::optional<int> signal;
  TextChecks out;
  TextChecks err;
  std::map<std::string, std::string> files;  ///< Path to regex.
  SourceLocation place;
};

/// What steps do. Each type has a row in the table of verbs, and a `perform` in capture/verbs/.
namespace verb {

/// Where the pointer goes: to the text, or to the cell where that is empty.
struct Spot {
  std::string text;
  Position cell;
};

struct Type {
  std::string text;
};
struct Paste {
  std::string text;
};
struct Press {
  std::vector<Key> keys;
};
struct Click {
  Spot at;
  MouseButton button = MouseButton::kLeft;
  int count = 1;
};
struct Drag {
  Spot from;
  Spot to;
  MouseButton button = MouseButton::kLeft;
};
struct Hover {
  Spot at;
};
struct Scroll {
  std::int64_t notches = 0;  ///< Positive is down.
};
struct Focus {
  bool focused = true;
};
struct Wait {
  enum class For { kText, kRegex, kGone, kFile, kRequest, kExit, kTime };
  For what = For::kText;
  std::string text;
  std::int64_t ms = 0;
};
struct Snapshot {
  std::string name;
  std::optional<Rectangle> region;
  std::vector<Rectangle> mask;
};
struct Checkpoint {
  std::string name;
};
struct Resize {
  TerminalSize size;
};
struct Signal {
  int number = 0;
};
struct CloseStdin {};
struct Advance {
  std::int64_t ms = 0;
};
struct Release {
  std::string hold;
};
struct Run {
  std::string line;
};
struct Start {
  std::string name;
  std::vector<std::string> command;
  Stdio stdio = Stdio::kTerminal;
  TerminalSettings terminal;
  std::map<std::string, std::string> environment;
};

// These have no key. The other forms of a scenario are lowered to them.

/// A step that has only `expect` or `store`.
struct Look {};
/// An event's bytes, as they are.
struct Send {
  std::string bytes;
};
struct StartService {
  size_t index = 0;
};
struct RunSetupLine {
  std::string line;
};
/// Ends the preparation: what follows is observed.
struct BeginCapture {};
struct StartTarget {};
/// A line of `shell`, in a process of its own.
struct RunShellLine {
  std::string line;
};

}  // namespace verb

using Action =
    std::variant<verb::Look, verb::Type, verb::Paste, verb::Press, verb::Click, verb::Drag,
                 verb::Hover, verb::Scroll, verb::Focus, verb::Wait, verb::Snapshot,
                 verb::Checkpoint, verb::Resize, verb::Signal, verb::CloseStdin, verb::Advance,
                 verb::Release, verb::Run, verb::Start, verb::Send, verb::StartService,
                 verb::RunSetupLine, verb::BeginCapture, verb::StartTarget, verb::RunShellLine>;

/// What a policy must allow for a step.
enum class Permit { kNone, kInput, kSignal, kCommand };

struct Step {
  Action action;
  /// The verb and its value as written. The key is empty for what a short form is lowered to.
  std::string key;
  Json value;
  Permit permit = Permit::kNone;

  /// Whose screen and keyboard it uses: `in`, or the one started last. Empty where there is none.
  std::string program;
  std::optional<std::string> only_if;
  std::optional<std::string> until;
  std::int64_t times = 1;             ///< With `until`, the most.
  std::optional<std::int64_t> at_ms;  ///< For an event.
  std::optional<InputSource> input;   ///< `stdin`
  std::optional<Checks> expect;
  std::map<std::string, std::string> store;  ///< Name to regex.
  bool wait_until_ready = true;
  bool sensitive = false;
  std::optional<std::int64_t> timeout_ms;
  SourceLocation place;

  /// Null for a step with another verb.
  template <typename Verb>
  const Verb* as() const {
    return std::get_if<Verb>(&action);
  }
  template <typename Verb>
  bool is() const {
    return std::holds_alternative<Verb>(action);
  }
};

}  // namespace retake
