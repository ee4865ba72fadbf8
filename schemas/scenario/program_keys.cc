// Reads the keys that the top of a scenario shares with its steps.
#include "base/os/signals.h"
#include "schemas/scenario/internal.h"
#include "schemas/scenario/scalars.h"
#include "schemas/scenario/shared_keys.h"

namespace retake {
namespace {

TextChecks text_checks_from(const Json& keys) {
  return {texts_of(keys["contains"]), texts_of(keys["absent"]), texts_of(keys["regex"]),
          keys["json"]};
}

}  // namespace

Checks read_checks(Checker& checker, const Json& keys, const std::string& key) {
  Checks checks{text_checks_from(keys)};
  checks.place = checker.place_of(keys);
  take(keys["exit_code"], checks.exit_code);
  if (const Json* signal = keys.find("signal")) checks.signal = signal_number(signal->text());
  if (checks.exit_code && checks.signal) {
    checker.report(keys["signal"], key + ".signal",
                   "cannot stand beside \"exit_code\": a process ends with one or the other");
  }
  checks.out = text_checks_from(keys["stdout"]);
  checks.err = text_checks_from(keys["stderr"]);
  for (const JsonMember& file : keys["files"].members()) checks.files[file.key] = file.value.text();
  return checks;
}

TerminalSettings read_terminal(const Json& keys, TerminalSettings settings) {
  take(keys["columns"], settings.size.columns);
  take(keys["rows"], settings.size.rows);
  take(keys["term"], settings.term);
  settings.foreground = parse_color(keys["foreground"].text()).value_or(settings.foreground);
  settings.background = parse_color(keys["background"].text()).value_or(settings.background);
  for (const Json& cells : keys["mask"].items()) settings.mask.push_back(rectangle_from(cells));
  return settings;
}

std::optional<InputSource> read_input_source(const Checker& checker, const Json& value) {
  if (value.is_null()) return std::nullopt;
  return InputSource{value.text(), checker.path_from(value["from"])};
}

}  // namespace retake
