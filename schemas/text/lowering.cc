// From a text test to the keys of a scenario.
#include <algorithm>

#include "base/os/files.h"
#include "base/path.h"
#include "schemas/scenario/step_text.h"
#include "schemas/tables.h"
#include "schemas/text/internal.h"

namespace retake {
namespace {

Json& map_under(Json& document, std::string_view key) {
  Json* map = document.find(key);
  return map != nullptr && map->is_object() ? *map : document.set(key, Json::object());
}

void set_unless_given(Json& map, std::string_view key, Json value) {
  if (map[key].is_null()) map.set(key, std::move(value));
}

void append_to_list(Json& map, std::string_view key, const std::string& item) {
  const Json given = map[key];
  if (!given.is_array()) map.set(key, given.is_null() ? Json::array() : Json::array({given}));
  map.find(key)->push(item);
}

/// A test often reaches for `$TESTDIR/../build`, which the private /tmp would not show.
void show_checkout(const Scenario::Origin& origin, Json& document) {
  const std::string here = absolute_path(".");
  std::string top = parent_path(origin.folder);
  if (is_within(top, here) && here != "/tmp" && here != "/") top = here;
  if (!top.starts_with("/tmp/")) return;
  set_unless_given(map_under(document, "sandbox"), "read", Json::array({"/", top}));
}

/// One shell reads all commands from its input, each after a line that prints a marker. Nothing
/// else gives cram's verdicts: the shell's messages number those lines, `set -e` and traps span
/// them, and an `if` may take several prompts.
void lower_cram(const TextTest& test, const Scenario::Origin& origin, Json& document) {
  if (test.lines.empty()) document.set("skip", "the file is empty");
  std::string script;
  for (const TextCommand& command : test.commands) {
    script += format("echo {} {} $?\n{}", test.marker(), command.line, command.source);
  }
  script += format("echo {} {} $?\n", test.marker(), test.lines.size());
  document.set("stdin", literal_in_scenario(script));

  const Json& interpreter = document["interpreter"];
  const std::string shell = interpreter.is_array()    ? shell_join(texts_of(interpreter))
                            : interpreter.is_string() ? interpreter.text()
                            : test.shell.empty()      ? "/bin/sh"
                                                      : shell_quote(test.shell);
  // A scenario that brings its own files or folder starts among them.
  const bool has_folder = !document["files"].is_null() || !document["setup"].is_null() ||
                          !document["working_directory"].is_null();
  std::string enter = R"(command -p mkdir -p "$TMPDIR" "$CRAMTMP/$TESTFILE")";
  if (!has_folder) {
    const std::string own = "cramtests-0/" + literal_in_scenario(base_name(origin.path)) + "/";
    document.set("files", Json::object({{"cramtests-0/tmp/", ""}, {own, ""}}));
    enter = R"(cd "$CRAMTMP/$TESTFILE")";
  }
  const std::string start = format(
      R"(set -- {}; s=$(command -v "$1") || {{ echo "no shell $1"; exit 127; }}; shift; export TESTSHELL="$s" )"
      R"(CRAMTMP="{}/cramtests-0"; export TMPDIR="$CRAMTMP/tmp" TEMP="$CRAMTMP/tmp" TMP="$CRAMTMP/tmp"; )"
      R"({} && exec "$s" "$@" - 2>&1)",
      shell, has_folder ? "$TMPDIR" : "$PWD", enter);
  document.set("command", Json::array({"/bin/sh", "-c", start}));

  Json& environment = map_under(document, "environment");
  environment.set("TESTDIR", literal_in_scenario(origin.folder));
  environment.set("TESTFILE", literal_in_scenario(base_name(origin.path)));
  const std::pair<const char*, const char*> fixed[] = {
      {"LANG", "C"},  {"LC_ALL", "C"},   {"LANGUAGE", "C"},   {"TZ", "GMT"},
      {"CDPATH", ""}, {"COLUMNS", "80"}, {"GREP_OPTIONS", ""}};
  for (const auto& [name, value] : fixed) {
    set_unless_given(environment, name, value);
    if (Json* names = document.find("inherit_environment")) {
      std::erase(names->items(), Json(name));
    }
  }
  document.set(
      "normalization",
      Json::object({{"paths", false}, {"pids", false}, {"ports", false}, {"tokens", false}}));
  document.set("stdio", "pipes");
  show_checkout(origin, document);
}

/// The first step prepares the shell, and each command has one behind it.
void lower_page(const TextTest& test, Json& document) {
  // Pages are written for the shell that their readers have.
  if (path_exists("/bin/bash")) set_unless_given(document, "interpreter", "/bin/bash");
  Json steps =
      Json::array({Json::object({{"run", "exec 2>&1; shopt -s expand_aliases 2>/dev/null || :"}})});
  for (const TextCommand& command : test.commands) {
    Json& step = steps.push(Json::object(
        {{"run", literal_in_scenario(command.source.empty() ? ":" : command.source)}}));
    // A command that was not found fails the run, unless the page says that it is meant.
    for (const size_t index : command.output_lines) {
      for (const int code : {126, 127}) {
        if (trim(test.lines[index]) != trim(format("{}[{}]", command.prefix, code))) continue;
        step.set("expect", Json::object({{"exit_code", code}}));
      }
    }
    step.line = static_cast<int>(command.line + 1);
    step.column = static_cast<int>(command.prefix.size() + 1);
  }
  document.set("steps", std::move(steps));
}

}  // namespace

std::optional<Json> keys_of_text_test(Checker& checker, const std::string& path,
                                      const TextTest& test) {
  // The other lines are blank, so that a command's place lies in this source too.
  const size_t used = std::count(test.front_matter.begin(), test.front_matter.end(), '\n');
  std::optional<Json> keys =
      checker.parse(path, test.front_matter + std::string(test.lines.size() - used, '\n'));
  if (!keys) return std::nullopt;
  if (!keys->is_object()) *keys = Json::object();
  if (test.format == TextFormat::kMarkdown && test.commands.empty()) {
    checker.report(
        Json(), "",
        format("{} has nothing to run: no `console` block has a line that starts with \"$ \"",
               path));
    return std::nullopt;
  }
  std::vector<std::string_view> known;
  for (const Field& field : fields_of(kScenarioShape)) known.emplace_back(field.key);
  // A site's generator has keys of its own there, such as `title`.
  std::erase_if(keys->members(),
                [&](const JsonMember& member) { return closest_word(member.key, known).empty(); });
  for (const JsonMember& member : keys->members()) {
    for (const char* key : {"command", "executable", "arguments", "script", "shell", "stdin",
                            "steps", "events", "cases", "baseline"}) {
      if (member.key == key)
        checker.report(member, key,
                       "a page has no such key: its blocks hold the commands and their output");
    }
  }
  return keys;
}

void lower_text_test(const TextTest& test, const Scenario::Origin& origin, Json& document) {
  for (const char* key : {"command", "executable", "arguments", "script", "shell", "stdin", "steps",
                          "events", "cases"}) {
    document.erase(key);
  }
  document.set("baseline", false);
  if (Json* expect = document.find("expect")) expect->erase("baseline");
  // Only the output is compared, so nothing else needs to be observed whole.
  document.set("compare",
               Json::object({{"ignore", Json::array({"filesystem", "process", "access"})}}));
  document.set("filesystem_ignore", Json::array({"*"}));
  set_unless_given(map_under(document, "limits"), "output_bytes", 64'000'000);
  set_unless_given(document, "timeout_ms", 600'000);
  set_unless_given(document, "idle_timeout_ms", 600'000);
  if (document["environment"]["PATH"].is_null())
    append_to_list(document, "inherit_environment", "PATH");
  if (test.format == TextFormat::kCram) return lower_cram(test, origin, document);
  lower_page(test, document);
}

}  // namespace retake
