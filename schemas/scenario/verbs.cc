// Every verb of a step, and the keys that may stand beside one.
#include "schemas/scenario/verbs.h"

#include "base/os/signals.h"
#include "schemas/document/checker.h"
#include "schemas/scenario/program_shapes.h"
#include "schemas/scenario/shared_keys.h"
#include "schemas/scenario/step_text.h"

namespace retake {
namespace shape::scenario {

constexpr const char* kButtonWords = "left middle right";
constexpr Field kButton = {"button", choice(kButtonWords), "The mouse button.", "\"left\""};
constexpr Field kSpotFields[] = {
    {"text", kFilledText, "The text to point at."},
    {"column", kCell, "In place of `text`; counted from 0."},
    {"row", kCell, "With `column`."},
};
constexpr Shape kSpotKeys = object(kSpotFields).with_one_of("text column").named("spot");
constexpr Shape kSpot = either(kFilledText, kSpotKeys);
constexpr Field kClickingFields[] = {kButton,
                                     {"count", integer(1, 3), "2 is a double click.", "1"}};
constexpr auto kClickFields = joined(kSpotFields, kClickingFields);
constexpr Shape kClickKeys = object(kClickFields).with_one_of("text column");
constexpr Field kDragFields[] = {
    {"from", kSpot, "Where the button goes down: text, or `{column, row}`.", "", true},
    {"to", kSpot, "Where it comes up.", "", true},
    kButton,
};

constexpr const char* kWaitWords = "text regex gone file request exit ms";
constexpr Field kWaitFields[] = {
    {"text", kFilledText, "The same as plain text."},
    {"regex", kRegex, "Until this matches there."},
    {"gone", kFilledText, "Until this text has left the screen."},
    {"file", kPath, "Until this file exists. It counts from the working directory."},
    {"request", kFilledText, "Until a request for this path has come."},
    {"exit", kFlag, "`true`: until the program has ended."},
    {"ms", kRunTime, "For this long."},
};
constexpr Shape kWaitKeys = object(kWaitFields).with_one_of(kWaitWords);
constexpr Field kSizeFields[] = {
    {"columns", kCells, "The new width.", "", true},
    {"rows", kCells, "The new height.", "", true},
};
constexpr Shape kKeyName = text(key_rule);

constexpr Field kSnapshotFields[] = {
    {"name", kFilledText, "The same as plain text.", "", true},
    {"region", kRectangle, "Keeps only these cells."},
    {"mask", kRectangles, "Blanks these cells, counted on the whole screen."},
};
constexpr Shape kSnapshotKeys = object(kSnapshotFields);

constexpr Field kStartFields[] = {
    {"name", text(label_rule), "For `in`, and in the capture.", "", true},
    {"command", kCommand, "The program and its arguments. No shell is implied.", "", true},
    {"terminal", kTerminalKeys, "What differs from the scenario's `terminal`."},
    {"stdio", choice("terminal pipes"), "`pipes` keeps stdout and stderr apart.", "\"terminal\""},
    {"environment", kEnvironment, "More variables."},
};

verb::Spot spot_from(const Json& value) {
  verb::Spot spot{value.is_string() ? value.text() : value["text"].text()};
  take(value["column"], spot.cell.column);
  take(value["row"], spot.cell.row);
  return spot;
}

/// For a verb that holds one text or number.
template <typename Verb>
Action read_scalar(const Json& value) {
  Verb action;
  auto& [only] = action;
  take(value, only);
  return action;
}

Action read_press(const Json& value) {
  verb::Press press;
  for (const Json& name : value.items())
    press.keys.push_back(parse_key(name.text()).value_or(Key{}));
  return press;
}

Action read_click(const Json& value) {
  verb::Click click{spot_from(value)};
  take_choice(value["button"], kButtonWords, click.button);
  take(value["count"], click.count);
  return click;
}

Action read_drag(const Json& value) {
  verb::Drag drag{spot_from(value["from"]), spot_from(value["to"])};
  take_choice(value["button"], kButtonWords, drag.button);
  return drag;
}

Action read_wait(const Json& value) {
  verb::Wait wait{.text = value.text()};
  for (const JsonMember& member : value.members()) {
    take_choice(Json(member.key), kWaitWords, wait.what);
    take(member.value, wait.text);
    take(member.value, wait.ms);
  }
  return wait;
}

Action read_snapshot(const Json& value) {
  verb::Snapshot snapshot{value.is_string() ? value.text() : value["name"].text()};
  if (const Json* region = value.find("region")) snapshot.region = rectangle_from(*region);
  for (const Json& cells : value["mask"].items()) snapshot.mask.push_back(rectangle_from(cells));
  return snapshot;
}

/// The command and the terminal depend on the rest of the scenario, so its reader adds them.
Action read_start(const Json& value) {
  verb::Start start{value["name"].text()};
  for (const JsonMember& variable : value["environment"].members()) {
    start.environment[variable.key] = variable.value.text();
  }
  return start;
}

using Needs = Verb::Needs;

constexpr Verb kVerbs[] = {
    {{"type", kText, "Types text."}, Permit::kInput, Needs::kProgram, read_scalar<verb::Type>},
    {{"paste", kText, "Pastes text, bracketed where the program asked for that."},
     Permit::kInput,
     Needs::kProgram,
     read_scalar<verb::Paste>},
    {{"press", one_or_list(kKeyName, kMostEntries, 1), "Presses keys: `Enter`, `Ctrl+C`, `q`."},
     Permit::kInput,
     Needs::kProgram,
     read_press},
    {{"click", either(kFilledText, kClickKeys), "Clicks on text or on a cell."},
     Permit::kInput,
     Needs::kTerminal,
     read_click},
    {{"drag", object(kDragFields), "Moves the pointer with a button down."},
     Permit::kInput,
     Needs::kTerminal,
     read_drag},
    {{"hover", kSpot, "Moves the pointer to text, or to `{column, row}`."},
     Permit::kInput,
     Needs::kTerminal,
     [](const Json& value) -> Action { return verb::Hover{spot_from(value)}; }},
    {{"scroll", integer(-kMostEntries, kMostEntries), "Turns the wheel. Positive is down."},
     Permit::kInput,
     Needs::kTerminal,
     read_scalar<verb::Scroll>},
    {{"focus", kFlag, "Says that the terminal has gained the focus, or with `false` lost it."},
     Permit::kInput,
     Needs::kTerminal,
     read_scalar<verb::Focus>},
    {{"wait", either(kFilledText, kWaitKeys),
      "Waits until text is on the screen, or has scrolled past since the last input."},
     Permit::kNone,
     Needs::kNothing,
     read_wait},
    {{"snapshot", either(kFilledText, kSnapshotKeys), "Keeps the screen under this name."},
     Permit::kNone,
     Needs::kProgram,
     read_snapshot},
    {{"checkpoint", kFilledText, "Keeps the file changes since the last checkpoint."},
     Permit::kNone,
     Needs::kNothing,
     read_scalar<verb::Checkpoint>},
    {{"resize", object(kSizeFields), "Resizes the terminal."},
     Permit::kNone,
     Needs::kProgram,
     [](const Json& value) -> Action { return verb::Resize{terminal_size_from(value)}; }},
    {{"signal", kSignal, "Sends a signal, by name or number."},
     Permit::kSignal,
     Needs::kProgram,
     [](const Json& value) -> Action {
       return verb::Signal{signal_number(value.text()).value_or(0)};
     }},
    {{"close_stdin", kFlag, "`true`: ends the program's input."},
     Permit::kNone,
     Needs::kProgram,
     [](const Json& /*value*/) -> Action { return verb::CloseStdin{}; }},
    {{"advance", kRunTime, "Moves the virtual clock on."},
     Permit::kNone,
     Needs::kNothing,
     read_scalar<verb::Advance>},
    {{"release", kFilledText, "Lets the response with this `hold` go on."},
     Permit::kNone,
     Needs::kNothing,
     read_scalar<verb::Release>},
    {{"run", kPath, "Runs a shell line to its end, on pipes. All `run` steps share one shell."},
     Permit::kCommand,
     Needs::kNothing,
     read_scalar<verb::Run>},
    {{"start", object(kStartFields), "Starts a program on a terminal of its own."},
     Permit::kCommand,
     Needs::kNothing,
     read_start},
};

constexpr Field kBesideFields[] = {
    {"expect", object(kCheckFields).named("checks"),
     "Checks the line of `run`, or else the screen that the step leaves. It may stand alone."},
    {"store", map(kRegex, label_rule, 100),
     "Keeps the first group of each expression as `{{stored.NAME}}`, from the same text. It may "
     "stand alone."},
    {"stdin", kInput, "Beside `run`: its input."},
    {"in", kFilledText,
     "The program that the step is for. The default is the one started last; the target is "
     "`main`."},
    {"if", kFilledText, "Takes the step only if the screen shows this text."},
    {"times", integer(1, kMostEntries),
     "Takes the step this often; with `until`, at most this often (100)."},
    {"until", kFilledText,
     "Repeats the step until the screen, or the output of `run`, shows this text."},
    {"ready", kFlag, "`false` skips the wait for readiness.", "true"},
    {"timeout_ms", kTimeout, "Bounds the step."},
    kSensitive,
};

constexpr auto kVerbFields = [] {
  std::array<Field, std::size(kVerbs)> fields{};
  for (size_t i = 0; i < fields.size(); ++i) fields[i] = kVerbs[i].field;
  return fields;
}();
constexpr auto kStepFields = joined(kVerbFields, kBesideFields);

/// The verbs' keys with spaces between them.
constexpr auto kVerbWords = [] {
  std::array<char, 16 * std::size(kVerbs)> words{};
  size_t size = 0;
  for (const Verb& row : kVerbs) {
    if (size > 0) words[size++] = ' ';
    for (const char letter : std::string_view(row.field.key)) words[size++] = letter;
  }
  return words;
}();

}  // namespace shape::scenario

constexpr Shape kStepShape = shape::object(shape::scenario::kStepFields)
                                 .with_one_of(shape::scenario::kVerbWords.data())
                                 .or_any_of("expect store")
                                 .named("step");

std::span<const Verb> all_verbs() { return shape::scenario::kVerbs; }

const Verb* verb_named(std::string_view key) {
  for (const Verb& row : all_verbs()) {
    if (key == row.field.key) return &row;
  }
  return nullptr;
}

Step make_step(std::string_view key, Json value) {
  const Verb& row = *verb_named(key);
  return {row.read(value), std::string(key), std::move(value), row.permit, kMainProgram};
}

}  // namespace retake
