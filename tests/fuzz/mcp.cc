// All that the server does with a client's bytes before a worker starts a run.
#include "cli/mcp/protocol.h"
#include "cli/mcp/replay_scenario.h"
#include "cli/mcp/sampling.h"
#include "cli/mcp/tools.h"
#include "schemas/scenario_reader.h"
#include "tests/fuzz/fuzzing.h"

namespace retake::fuzz {
namespace {

void require_one_line_of_json(const Json& message) {
  const std::string text = to_json(message);
  require(text.find('\n') == std::string::npos && parse_json(text), "a reply is one line of JSON");
}

void try_call(const cli::mcp::ToolCall& call) {
  require_one_line_of_json(cli::mcp::progress_notification(call, 1, ""));
  const Checked<Json> arguments = cli::mcp::check_arguments(*call.tool, call.arguments);
  if (!arguments) return;
  require(!call.tool->starts_something() || (*arguments)["approved"].is_true(),
          "nothing starts without approval");
  (void)scenario_from_json(Json::object({{"command", "cat"}, {"steps", (*arguments)["steps"]}}),
                           "/");
  if (const auto scenario = scenario_from_json((*arguments)["scenario"], "/nowhere")) {
    (void)cli::mcp::without_secrets(scenario->document);
  }
}

}  // namespace

void try_input(std::string_view input) {
  const Policy policy{.allow_sampling = true};
  if (const auto request = cli::mcp::check_sampling_request({&policy}, input, 1)) {
    require((*request)["maxTokens"].integer() <= 4096, "a question to the model is bounded");
  }
  cli::mcp::Session session{"2025-03-26"};
  cli::mcp::LineBuffer lines;
  for (const std::string_view piece : {input.substr(0, input.size() / 2),
                                       input.substr(input.size() / 2), std::string_view("\n")}) {
    lines.append(piece);
    while (const auto line = lines.take()) {
      for (const cli::mcp::Incoming& message : cli::mcp::read_line(*line, session).messages) {
        if (message.reply) require_one_line_of_json(*message.reply);
        if (message.call) try_call(*message.call);
      }
    }
  }
}

}  // namespace retake::fuzz
