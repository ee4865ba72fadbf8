#include <gtest/gtest.h>

#include <algorithm>
#include <csignal>

#include "base/text.h"
#include "schemas/scenario/scalars.h"
#include "schemas/scenario/step_text.h"
#include "schemas/scenario_reader.h"
#include "schemas/tables.h"
#include "tests/scratch_folder.h"

namespace retake {
namespace {

using Words = std::vector<std::string>;

Checked<std::vector<Scenario>> parse_alone(const std::string& text) {
  return parse_scenarios("/p/it.retake.yaml", text, {.use_project_defaults = false});
}

Scenario valid_scenario(const std::string& text) {
  const auto scenarios = parse_alone(text);
  if (scenarios) return scenarios->front();
  ADD_FAILURE() << to_error(scenarios.error()).message;
  return {};
}

std::string scenario_errors(const std::string& text) {
  const auto scenarios = parse_alone(text);
  return scenarios ? "(accepted)" : to_error(scenarios.error()).message;
}

TEST(Scenario, ThePublishedDefaultsAreTheRealOnes) {
  const Scenario plain = valid_scenario("command: x");
  const auto published = [](const char* group, const char* key) {
    const Shape& owner =
        *group == '\0' ? kScenarioShape : field_named(kScenarioShape, group)->shape;
    return parse_integer(field_named(owner, key)->fallback);
  };
  const std::tuple<const char*, const char*, std::int64_t> defaults[] = {
      {"", "timeout_ms", plain.timeout_ms},
      {"", "idle_timeout_ms", plain.idle_timeout_ms},
      {"", "settle_ms", plain.settle_ms},
      {"terminal", "columns", plain.terminal.size.columns},
      {"terminal", "rows", plain.terminal.size.rows},
      {"normalization", "time_bucket_ms", plain.normalization.time_bucket_ms},
      {"limits", "output_bytes", plain.limits.output_bytes},
      {"limits", "frames", plain.limits.frames},
      {"limits", "files", plain.limits.files},
      {"limits", "file_bytes", plain.limits.file_bytes},
      {"limits", "filesystem_depth", plain.limits.filesystem_depth},
      {"limits", "processes", plain.limits.processes},
      {"limits", "protocol_events", plain.limits.protocol_events},
      {"limits", "protocol_body_bytes", plain.limits.protocol_body_bytes},
      {"limits", "connections", plain.limits.connections}};
  for (const auto& [group, key, real] : defaults) EXPECT_EQ(published(group, key), real) << key;
  EXPECT_FALSE(plain.steps);
  EXPECT_EQ(plain.origin.baseline_path, "/p/it.baseline.json");
}

TEST(Scenario, ScalarsAreTakenAsWritten) {
  const Scenario scenario = valid_scenario(
      "command: [x, 1.10, No, null]\nenvironment: {A: 0x10, B: True}\n"
      "steps: [{type: yes}, {type: 007}, {type: ~}, {type: 1e3}, {wait: 500}, {press: 1}]");
  EXPECT_EQ(scenario.command, (Words{"x", "1.10", "No", "null"}));
  EXPECT_EQ(scenario.environment.at("A"), "0x10");
  EXPECT_EQ(scenario.environment.at("B"), "True");
  Words steps;
  for (const Step& step : scenario.steps.value()) steps.push_back(describe(step));
  EXPECT_EQ(join(steps, "|"), "type: yes|type: 007|type: ~|type: 1e3|wait: 500|press: 1");
}

TEST(Scenario, EveryStepIsRead) {
  const Words written = {"type: a",
                         "paste: b",
                         "press: [Ctrl+C, Shift+Tab, Alt+x, F5]",
                         "click: {text: OK}",
                         "click: {column: 3, row: 4}",
                         "scroll: -2",
                         "wait: c",
                         "wait: {regex: d+}",
                         "wait: {gone: e}",
                         "wait: {file: f}",
                         "wait: {request: /g}",
                         "wait: {exit: true}",
                         "wait: {ms: 5}",
                         "snapshot: h",
                         "checkpoint: h",
                         "resize: {columns: 9, rows: 8}",
                         "signal: SIGINT",
                         "close_stdin: true",
                         "advance: 7",
                         "release: i"};
  const Scenario scenario = valid_scenario(
      "command: x\nclock: 2020-01-01\nreplay: {http: [{path: /, hold: i}]}\nsteps:\n- " +
      join(written, "\n- "));
  Words read;
  for (const Step& step : scenario.steps.value()) read.push_back(describe(step));
  EXPECT_EQ(read, written);
  EXPECT_EQ(scenario.steps->back().place.line, 24);
}

TEST(Scenario, ShortFormsAndAnyLetterCaseAreTaken) {
  const Scenario scenario = valid_scenario(R"(
command: ./run.sh "a b"
tags: quick
setup: git init
stdio: PIPES
timeout_ms: "5_000"
files: {run.sh: {text: x, mode: 755}, b: {base64: AP8=, mode: "0600"}, c: {from: ../c}}
sandbox: {mode: Off, seccomp: Strict, read: [], write: out, hide: ~/.ssh}
expect: {contains: x, absent: [y, z], signal: term, reason: Timeout}
baseline: no
compare: {ignore: [Styles, process]}
terminal: {background: "#123"}
)");
  EXPECT_EQ(scenario.command, (Words{"{{workspace}}/run.sh", "a b"}));
  EXPECT_EQ(scenario.tags, Words{"quick"});
  EXPECT_EQ(scenario.setup.at(0).run, "git init");
  EXPECT_EQ(scenario.stdio, Stdio::kPipes);
  EXPECT_EQ(scenario.timeout_ms, 5000);
  EXPECT_EQ(scenario.files.at(0).mode, 0755U);
  EXPECT_EQ(scenario.files.at(1).value, std::string("\0\xFF", 2));
  EXPECT_EQ(scenario.files.at(2).value, "/c");
  EXPECT_EQ(scenario.sandbox.mode, SandboxMode::kOff);
  EXPECT_EQ(scenario.sandbox.seccomp, SandboxSettings::Seccomp::kStrict);
  EXPECT_EQ(scenario.sandbox.read, Words{});
  EXPECT_EQ(scenario.sandbox.write, Words{"/p/out"});
  EXPECT_EQ(scenario.sandbox.hide, Words{"~/.ssh"});
  EXPECT_EQ(scenario.expect.signal, SIGTERM);
  EXPECT_EQ(scenario.expect.reason, ExitReason::kTimeout);
  EXPECT_FALSE(scenario.expect.baseline);
  EXPECT_TRUE(scenario.ignore.styles);
  EXPECT_EQ(scenario.ignore.dimensions, std::vector{Dimension::kProcess});
  EXPECT_EQ(scenario.terminal.background, 0x112233U);
}

TEST(Scenario, TheScriptedWorldIsRead) {
  const Scenario scenario = valid_scenario(R"(
shell: [a, {run: b, stdin: {from: in.txt}}]
replay:
  http:
    - {method: post, host: API.test, path: "/a?x=1+2", query: {y: [1, 2]}, json: null,
       max_calls: unlimited, fault: Reset}
    - {path_regex: b+, stream: [{event: {a: 1}, name: n}, {data: raw, hold: h}, {event: [DONE]}]}
  websocket_connections:
    - {messages: [hi, {expect: ^p}, {ping: true}, {base64: AP8=, delay_ms: 3}], close_code: 1001}
  tools: [{name: t, calls: [{arguments: {a: 1}, result: ok}]}]
command_shims: [{name: git, routes: [{arguments: [], outputs: {stream: stderr, data: x}, signal: 9}]}]
services:
  - {name: db, command: bin/db --port 1, ready: {port: 1}, health: {command: [ping]},
     restart: {max_retries: 2}}
)");
  EXPECT_EQ(scenario.stdio, Stdio::kPipes);
  EXPECT_EQ(scenario.shell.at(1).input->from, "/p/in.txt");
  const HttpRoute& first = scenario.replay.http.at(0);
  EXPECT_EQ(first.method + first.host + first.path, "POSTapi.test/a");
  EXPECT_EQ(first.query, (NameValues{{"y", "1"}, {"y", "2"}, {"x", "1 2"}}));
  EXPECT_EQ(to_json(first.json.value()), "null");
  EXPECT_EQ(first.max_calls, kUnlimitedCalls);
  EXPECT_EQ(first.fault, HttpRoute::Fault::kReset);
  const std::vector<StreamPart>& parts = scenario.replay.http.at(1).stream.value();
  EXPECT_EQ(parts.at(0).data + parts.at(1).data + parts.at(2).data, R"({"a":1}raw[DONE])");
  const WebSocketScript& script = scenario.replay.websocket_connections.at(0);
  EXPECT_EQ(script.messages.at(0).data, "hi");
  EXPECT_EQ(script.messages.at(1).kind, WebSocketMessage::Kind::kExpect);
  EXPECT_EQ(script.messages.at(2).data, "");
  EXPECT_EQ(script.messages.at(3).delay_ms, 3);
  EXPECT_EQ(script.close_code, 1001);
  EXPECT_EQ(scenario.replay.tools.at(0).calls.at(0).result.text(), "ok");
  const CommandShim::Route& route = scenario.command_shims.at(0).routes.at(0);
  EXPECT_EQ(route.arguments, Words{});
  EXPECT_TRUE(route.outputs.at(0).to_stderr);
  EXPECT_EQ(route.signal, SIGKILL);
  const Service& service = scenario.services.at(0);
  EXPECT_EQ(service.command, (Words{"/p/bin/db", "--port", "1"}));
  EXPECT_EQ(service.ready.kind, Service::Ready::Kind::kPort);
  EXPECT_EQ(service.health->command, Words{"ping"});
  EXPECT_EQ(service.max_retries, 2);
}

TEST(Scenario, DefaultsAndCasesMergeAndPathsCountFromTheirOwnFile) {
  const ScratchFolder top;
  ASSERT_TRUE(make_folders(top / "a/b"));
  ASSERT_TRUE(write_file(top / "retake.yaml",
                         "defaults:\n  programs: {tool: build/tool, node: node}\n"
                         "  environment: {A: 1, B: 2}\n  tags: [x, y]\n  timeout_ms: 7\n"));
  ASSERT_TRUE(write_file(top / "a/b/it.retake.yaml", R"(
command: tool
environment: {B: null, C: 3}
tags: [z]
cases:
  plain:
  more: {arguments: [-v], environment: {A: ~}, programs: {other: ./other}, timeout_ms: null}
  script: {script: "true"}
)"));
  const auto file = ScenarioFile::load(top / "a/b/it.retake.yaml");
  ASSERT_TRUE(file) << to_error(file.error()).message;
  ASSERT_EQ(file->size(), 3U);
  const Scenario plain = file->scenario(0).value();
  using Map = std::map<std::string, std::string>;
  EXPECT_EQ(plain.environment, (Map{{"A", "1"}, {"C", "3"}}));
  EXPECT_EQ(plain.tags, Words{"z"});
  EXPECT_EQ(plain.timeout_ms, 7);
  EXPECT_EQ(plain.origin.project_folder, top.path());
  EXPECT_EQ(plain.origin.baseline_path, top / "a/b/it.plain.baseline.json");
  const Scenario more = file->scenario(1).value();
  EXPECT_EQ(more.command, (Words{"tool", "-v"}));
  EXPECT_EQ(more.environment, (Map{{"C", "3"}}));
  EXPECT_EQ(more.programs,
            (Map{{"node", "node"}, {"other", top / "a/b/other"}, {"tool", top / "build/tool"}}));
  EXPECT_EQ(more.timeout_ms, 30'000);
  EXPECT_EQ(file->scenario(2)->command, Words{});

  const auto alone = load_scenarios(top / "a/b/it.retake.yaml", {.use_project_defaults = false});
  EXPECT_EQ(alone.value().at(0).timeout_ms, 30'000);

  ASSERT_TRUE(write_file(top / "retake.yaml", "defaults:\n  timeout: 7\n"));
  const auto broken = load_scenarios(top / "a/b/it.retake.yaml");
  ASSERT_EQ(broken.error().size(), 1U);
  EXPECT_EQ(broken.error()[0].place.file, top / "retake.yaml");
  EXPECT_EQ(broken.error()[0].place.line, 2);
}

TEST(Scenario, AllErrorsComeAtOnceWithTheirPlaces) {
  EXPECT_EQ(scenario_errors("comand: ls\nsteps:\n  - press: Entre\nrows: 3\nrows: 4\n"),
            "/p/it.retake.yaml:1:1: comand: unknown key; did you mean \"command\"?\n"
            "  comand: ls\n  ^\n"
            "/p/it.retake.yaml:3:12: steps[0].press: unknown key name; did you mean \"Enter\"?\n"
            "    - press: Entre\n             ^\n"
            "/p/it.retake.yaml:4:1: rows: unknown key; did you mean it under \"terminal\"?\n"
            "  rows: 3\n  ^\n"
            "/p/it.retake.yaml:5:1: rows: duplicate key (first on line 4); remove one\n"
            "  rows: 4\n  ^");
}

TEST(Scenario, EachMistakeHasItsMessage) {
  const std::pair<const char*, const char*> mistakes[] = {
      {"script: y", "one target"},
      {"cwd: y", "did you mean \"working_directory\""},
      {"```", "Markdown fence"},
      {"name:\xC2\xA0x\ntags: y", "no-break space"},
      {"arguments: [a]", "holds its own"},
      {"approved: false", "must be true"},
      {"timeout_ms: 3600001", "timeout_ms: expected a whole number from 1 to 3600000"},
      {"timeout_ms: 1.5", "timeout_ms: expected a whole number"},
      {"limits: {frames: 1000001}", "limits.frames"},
      {"stdio: pipe", "did you mean \"pipes\""},
      {"environment: {HOME: /}", "reserved"},
      {"environment: {A-B: 1}", "variable's name"},
      {"environment: {A: 1}\ninherit_environment: [A]", "also set"},
      {"secret_aliases: [A]", "has no value"},
      {"files: {../x: y}", "leads outside"},
      {"files: {~/../x: y}", "leads outside"},
      {"files: {a: {symlink: /}, a/b: y}", "not a folder"},
      {"files: {a: {mode: 493}}", "octal"},
      {"files: {a: {text: x, from: y}}", "cannot stand beside"},
      {"terminal:\n  background: #000000", "quote a colour"},
      {"clock: 2021-02-29", "expected a time"},
      {"steps: [{advance: 5}]", "virtual clock"},
      {"steps: [{release: a}]", "\"hold\""},
      {"steps: [{snapshot: final}]", "last screen"},
      {"steps: [{snapshot: a}, {snapshot: a}]", "duplicate name"},
      {"steps: [{type: a, press: b}]", "cannot stand beside"},
      {"steps: [{ready: false}]", "needs one of"},
      {"steps:\n- type: # x", "no value"},
      {"steps: [{wait: {regex: (}}]", "RE2"},
      {"steps: [{wait: {exit: false}}]", "only true"},
      {"steps: [{click: {column: 1}}]", "both"},
      {"stdio: pipes\nsteps: [{scroll: 1}]", "mouse"},
      {"stdio: pipes\nstdin: a\nsteps: [{type: b}]", "closed"},
      {"steps: []\nevents: [{at_ms: 1, type: input, data: a}]", "not both"},
      {"events: [{at_ms: 2, type: input, data: a}, {at_ms: 1, type: input, data: a}]", "in order"},
      {"events: [{at_ms: 30001, type: signal, signal: INT}]", "after timeout_ms"},
      {"events: [{at_ms: 1, type: resize, columns: 3}]", "events[0].rows"},
      {"normalization: {patterns: [{pattern: a, replacement: '\\1'}]}", "replacement"},
      {"replay: {http: [{path: a}]}", "starts with"},
      {"replay: {http: [{path: /, body: a, json: 1}]}", "cannot stand beside"},
      {"replay: {http: [{path: /, host: 'https://a.test'}]}", "no scheme"},
      {"replay: {http: [{path: /, delay_ms: 30001}]}", "clock"},
      {"replay: {http: [{path: /, response_headers: {A: \"b\\nc\"}}]}", "one line"},
      {"replay: {websocket_connections: [{close_code: 1006}]}", "close frame"},
      {"command_shims: [{name: a/b}]", "slash"},
      {"services: [{name: a, command: b}, {name: a, command: b}]", "duplicate name"},
      {"cases: {../a: {}}", "file name"},
      {"cases: {}", "must not be empty"},
      {"cases: {a: {cases: {b: {}}}}", "of its own"},
      {"name: {{home}}", "quote text"},
      {"filesystem_ignore:\n- !keep", "quote text"},
      {"name: 'open", "2:7"},
      {"limits:\n\tframes: 1", "tabs"},
      {"---\ncommand: y", "second YAML document"}};
  for (const auto& [keys, message] : mistakes) {
    const std::string errors = scenario_errors(format("command: x\n{}\n", keys));
    EXPECT_TRUE(contains(errors, message)) << keys << "\n" << errors;
  }
  EXPECT_TRUE(contains(scenario_errors(""), "empty"));
  EXPECT_TRUE(contains(scenario_errors("name: x"), "no target"));
  EXPECT_TRUE(contains(scenario_errors("command: a | b"), "\"script\""));
}

TEST(Scenario, NoErrorShowsASecret) {
  for (const char* text : {
           "command: x\nenvironment: {T: hunter22, B-: 1}\nsecret_aliases: [T]",
           "command: echo hunter22 | cat\nenvironment: {T: hunter22}\nsecret_aliases: [T]",
           "command: x\nenvironment: {T: [hunter22]}\nsecret_alias: T",
           "command: x\nenvironment:\n  T: a\n  T: hunter22\nsecret_aliases: [T]",
           "command: x\nenvironment: [T=hunter22]\nsecret_aliases: [T]",
           "command: x\nsecret_aliases: [T]\nenvironment: {T: 'hunter22}",
           "command: x\nsteps: [{type: \"hunter\\x322\", sensitive: true, redy: 1}]",
           "command: x\nsteps: [{wait: {regex: (hunter22}, type: hunter22, sensitiv: true}]",
           "command: curl -H 'Authorization: Bearer hunter22' | cat",
       }) {
    const std::string errors = scenario_errors(text);
    EXPECT_NE(errors, "(accepted)");
    EXPECT_FALSE(contains(errors, "hunter")) << errors;
  }
}

TEST(Scenario, BombsAreRefused) {
  std::string laughs = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 12; ++i) {
    laughs += format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
  }
  EXPECT_TRUE(contains(scenario_errors(laughs), "aliases expand"));
  EXPECT_TRUE(contains(scenario_errors("a: " + std::string(100'000, '[')), "limit of 64"));
  EXPECT_TRUE(contains(scenario_errors("a: &a [*a]"), "no finished anchor"));
  const auto commas = parse_scenarios("a.json", "{\"a\": [" + std::string(2'000'000, ','));
  EXPECT_TRUE(contains(to_error(commas.error()).message, "more values"));
  const Words steps(10'001, "{type: a}");
  EXPECT_TRUE(contains(scenario_errors("command: x\nsteps: [" + join(steps, ",") + "]"),
                       "steps: 10001 entries are more than the limit of 10000"));
}

TEST(Scenario, AnchorsAndMergeKeysWork) {
  const Scenario scenario = valid_scenario(
      "command: x\nreplay:\n  http:\n  - &r {path: /a, status: 503}\n  - {<<: *r, status: 200}");
  EXPECT_EQ(scenario.replay.http.at(1).path, "/a");
  EXPECT_EQ(scenario.replay.http.at(1).status, 200);
}

TEST(FrozenSamples, TheScenarioWithEveryKeyIsRead) {
  auto scenarios = load_scenarios("tests/formats/every-key.retake.yaml");
  ASSERT_TRUE(scenarios) << to_error(scenarios.error()).message;
  ASSERT_EQ(scenarios->size(), 4U);
  EXPECT_EQ(scenarios->at(0).steps->size(), 20U);
  const auto later = load_scenarios("tests/formats/version-2-keys.retake.yaml");
  ASSERT_TRUE(later) << to_error(later.error()).message;
  scenarios->push_back(later->at(0));
  for (const Field& field : fields_of(kScenarioShape)) {
    const auto has_key = [&](const Scenario& one) { return one.document.find(field.key); };
    EXPECT_TRUE(field.key == std::string_view("cases") ||
                std::any_of(scenarios->begin(), scenarios->end(), has_key))
        << field.key;
  }
}

TEST(Scalars, CommandsSplitAsInAShell) {
  EXPECT_EQ(split_command(R"( a 'b "c' "d\"\n" e\ f '' $X *.c "|" )").value(),
            (Words{"a", "b \"c", "d\"\\n", "e f", "", "$X", "*.c", "|"}));
  for (const char* text : {"a > b", "a; b", "a && b", "a $(b)", "a\nb", "a 'b", "X=1 a", " "}) {
    EXPECT_FALSE(split_command(text)) << text;
  }
}

TEST(Scalars, ClocksTakeZonesAndFractions) {
  constexpr std::int64_t kStart = 1'577'836'800'000'000'000;
  for (const char* text : {"2020-01-01", "2020-01-01T00:00:00Z", "2020-01-01 00:00",
                           "2020-01-01T01:30:00+01:30", "2019-12-31t16:00:00-0800"}) {
    EXPECT_EQ(parse_clock(text), kStart) << text;
  }
  EXPECT_EQ(parse_clock("2020-01-01T00:00:00.25Z"), kStart + 250'000'000);
  for (const char* text : {"", "2020", "01/02/2020", "1969-12-31", "2020-01-01T24:00:00Z"}) {
    EXPECT_FALSE(parse_clock(text)) << text;
  }
}

TEST(Keys, AreReadInAnyLetterCase) {
  const std::pair<const char*, const char*> names[] = {
      {"ENTER", "Enter"}, {"ctrl+c", "Ctrl+C"}, {"CTRL-C", "Ctrl+C"}, {"alt+X", "Alt+X"},
      {"Q", "Q"},         {"+", "+"},           {"Ctrl++", "Ctrl++"}, {"esc", "Escape"},
      {" ", "Space"},     {"é", "é"},           {"f12", "F12"},       {"-", "-"}};
  for (const auto& [written, name] : names) EXPECT_EQ(to_string(parse_key(written).value()), name);
  for (const char* text : {"", "Ctrl+", "Hyper+a", "hello", "F13"}) EXPECT_FALSE(parse_key(text));
}

}  // namespace
}  // namespace retake
