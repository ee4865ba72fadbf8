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
  Routes(const std::vector<HttpRoute>& routes, const TextMap& fill);

  Choice take(const Request& request);
  /// The route that comes closest to fitting, and how it differs.
  std::optional<Nearest> nearest(const Request& request) const;
  std::vector<std::string> notes() const;

 private:
  struct Route {
    HttpRoute wanted;  ///< With its values filled in.
    std::optional<Regex> path_regex;
    std::shared_ptr<const Reply> reply;
    std::int64_t calls = 0;
  };
  static bool fits_path(const Route& route, const std::string& path);

  std::vector<Route> routes_;
};

/// Whether a script's `host`, which may be empty, is for this request.
bool fits_host(std::string_view host, const Request& request);

}  // namespace retake::replay
