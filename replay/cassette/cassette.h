#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "replay/cassette/har.h"
#include "replay/http/routes.h"
#include "replay/scrubber.h"
#include "replay/websocket/player.h"

namespace retake::replay {

/// Replays recorded exchanges.
class Cassette {
 public:
  struct Choice {
    const HarEntry* entry = nullptr;
    const HarEntry* used_up = nullptr;  ///< The last entry that fits, where all that do are played.
  };

  /// `restore` puts the values of declared secrets in place of their placeholders.
  Cassette(const std::vector<HarEntry>& entries, Credentials& credentials, const Scrubber& scrubber,
           TextMap restore);

  Choice take(const Request& request);
  std::shared_ptr<const Reply> reply_for(const Request& request, const HarEntry& entry) const;
  DialogueScript script_for(const HarEntry& entry) const;
  std::optional<Routes::Nearest> nearest(const Request& request) const;
  size_t unplayed() const;

 private:
  /// What two requests must share, part by part: method, host, path, query and body.
  using Key = std::vector<std::string>;
  static Key key_as_written(const Request& request);
  Key key_of(const Request& request) const;
  NameValues restored(NameValues headers) const;

  const std::vector<HarEntry>& entries_;
  Credentials& credentials_;
  const Scrubber& scrubber_;
  TextMap restore_;
  std::map<Key, std::vector<size_t>> index_;
  std::vector<bool> played_;
};

}  // namespace retake::replay
