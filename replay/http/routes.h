#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/regex.h"
#include "replay/http/message.h"
#include "replay/http/reply.h"
#include "replay/server_context.h"

namespace retake::replay {

/// The routes of `replay.http`, and the calls that each has left.
class Routes {
 public:
  struct Choice {
    std::shared_ptr<const Reply> reply;  ///< Null where no route fits and has calls left.
    const HttpRoute* used_up = nullptr;  ///< The last route that fits, but has none left.
  };
  struct Nearest {
    SourceLocation place;
    std::string explanation;
  };

  /// Each `body_file` is already in its route's `body`.
  Routes(const std::vector<HttpRoute>& routes, ServerState& state, TextMap fill);

  Choice take(const Request& request);
  /// The route that comes closest to fitting, and how it differs.
  std::optional<Nearest> nearest(const Request& request) const;
  std::vector<std::string> notes() const;

 private:
  struct Route {
    const HttpRoute* given = nullptr;
    HttpRoute wanted;  ///< With its values filled in.
    bool uses_kept = false;
    std::optional<Regex> path_regex;
    std::shared_ptr<const Reply> reply;
    std::int64_t calls = 0;
  };
  void prepare(Route& route) const;
  void refresh();
  static bool fits_path(const Route& route, const std::string& path);

  ServerState& state_;
  TextMap fill_;
  std::vector<Route> routes_;
  size_t kept_version_ = 0;
};

/// Whether a script's `host`, which may be empty, is for this request.
bool fits_host(const std::string& host, const Request& request);
/// Says which of `wanted` the request lacks. It names no value, since that may be a credential.
std::vector<std::string> header_differences(const NameValues& wanted, const Request& request);
/// The text of a message or a part, with all its `{{...}}` values filled in.
std::string fill_payload(const std::string& data, bool is_json, const TextMap& fill,
                         const ServerState& state);
Reply::Fault fault_of(const HttpRoute& route);

}  // namespace retake::replay
