#include "replay/tools/recorded_servers.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/json_rpc.h"
#include "base/text.h"

namespace retake::replay {

namespace {

constexpr size_t kMostToolPages = 100;

Url url_at_server(const ScriptedTool& server, std::string path) {
  return {"http", format("{}{}", to_lower(server.name), kToolHostSuffix), std::move(path)};
}

void list_from_page(McpClient& client, Json parameters, Json tools, size_t page,
                    const McpClient::Done& done) {
  client.request("tools/list", std::move(parameters),
                 [&client, tools = std::move(tools), page, done](Result<Json> outcome) mutable {
                   if (!outcome || outcome->find("result") == nullptr)
                     return done(std::move(outcome));
                   const Json& result = (*outcome)["result"];
                   for (const Json& tool : result["tools"].items()) tools.push(tool);
                   if (!result["nextCursor"].is_string())
                     return done(rpc::result({}, Json::object({{"tools", tools}})));
                   if (page == kMostToolPages)
                     return done(fail(Error{"its list of tools has no end"}));
                   list_from_page(client, Json::object({{"cursor", result["nextCursor"]}}), tools,
                                  page + 1, done);
                 });
}

}  // namespace

void RecordedServers::list(const ScriptedTool& server, McpClient::Done done) {
  const Ask ask = [](McpClient& client, const McpClient::Done& then) {
    list_from_page(client, Json::object(), Json::array(), 1, then);
  };
  exchange(server, {"GET", url_at_server(server, "/tools")}, ask, std::move(done));
}

void RecordedServers::call(const ScriptedTool& server, const std::string& tool,
                           const Json& arguments, McpClient::Done done) {
  const Ask ask = [&](McpClient& client, const McpClient::Done& then) {
    client.request("tools/call", Json::object({{"name", tool}, {"arguments", arguments}}), then);
  };
  exchange(server,
           {"POST",
            url_at_server(server, "/tools/" + url_encode(tool)),
            false,
            {{"Content-Type", "application/json"}},
            to_json(arguments)},
           ask, std::move(done));
}

void RecordedServers::exchange(const ScriptedTool& server, const Request& request, const Ask& ask,
                               McpClient::Done done) {
  const Cassette::Choice choice =
      cassette_ != nullptr ? cassette_->take(request) : Cassette::Choice();
  if (choice.entry != nullptr) {
    const Result<Json> message = parse_json(cassette_->reply_for(request, *choice.entry)->body);
    if (message && message->is_object()) return done(message);
    return done(
        fail(Error{format("entry {} of the cassette holds no JSON", choice.entry->number)}));
  }
  if (recorder_ == nullptr) {
    if (choice.used_up != nullptr)
      return done(fail(Error{"the entries of the cassette that fit are all played"}));
    const auto nearest = cassette_->nearest(request);
    return done(fail(
        Error{"the cassette does not have it" + (nearest ? "\n" + nearest->explanation : "")}));
  }
  Forwarder& place = recorder_->reserve(request);
  const McpClient::Done record = [this, &place, &server,
                                  done = std::move(done)](Result<Json> outcome) {
    Recording& recording = recorder_->recording();
    const std::string body = outcome ? to_json(*outcome) : "";
    if (const Result<> kept = recording.count_bytes(body.size()); !kept)
      outcome = fail(kept.error());
    if (outcome) {
      place.complete_with({.headers = {{"Content-Type", "application/json"}}, .body = body});
      recording.learn_from(*place.entry());
    } else {
      recording.problems.push_back({.status = Status::kInconclusive,
                                    .summary = format("cannot record the MCP server {}: {}",
                                                      server.name, outcome.error().message),
                                    .place = server.place});
    }
    done(std::move(outcome));
  };
  if (cassette_ != nullptr && cassette_->has_stand_in(request))
    return record(fail(needs_whole_recording()));
  auto client = clients_.find(server.name);
  if (client == clients_.end()) client = clients_.emplace(server.name, connect_(server)).first;
  client->second ? ask(**client->second, record) : record(fail(client->second.error()));
}

bool RecordedServers::in_flight() const {
  return std::any_of(clients_.begin(), clients_.end(), [](const auto& client) {
    return client.second && (*client.second)->in_flight();
  });
}

}  // namespace retake::replay
