#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "replay/cassette/har.h"
#include "replay/cassette/request_key.h"
#include "replay/grpc/call.h"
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
  /// Name to value, for the placeholders of declared secrets.
  using GetSecrets = std::function<const std::map<std::string, std::string>&()>;

  Cassette(const Har& har, Credentials& credentials, const Scrubber& scrubber,
           const ProtoSchema& schema, GetSecrets declared_secrets);

  Choice take(const Request& request);
  GrpcChoice take(const GrpcCall& call);
  std::shared_ptr<const Reply> reply_for(const Request& request, const HarEntry& entry);
  DialogueScript script_for(const HarEntry& entry) const;
  std::optional<Routes::Nearest> nearest(const Request& request) const;
  std::vector<const HarEntry*> unplayed() const;
  /// Whether the request has a stand-in, which no real server would accept.
  bool has_stand_in(const Request& request) const { return !stand_ins_in(request, true).empty(); }

  /// A GET whose entries are all played gets the last again.
  bool repeats = true;

 private:
  using StandInIds = std::set<size_t>;
  struct Indexed {
    std::vector<RequestKey> keys;  ///< Normalized, and as written where that differs.
    NameValues headers;
    StandInIds issued;  ///< Those of the request that an earlier reply gave the client.
    StandInIds issued_with_cookies;
    bool has_own_secret =
        false;  ///< The client had it from elsewhere, so a replay may have another.
    bool played = false;
    bool is_needed = false;  ///< The reply to another request was made from it.
  };
  struct Candidate {
    size_t index = 0;
    size_t distance = 0;  ///< How many headers differ that might choose the reply.
  };

  void index_entry(size_t index, StandInIds& issued);
  StandInIds stand_ins_in(std::string_view text) const;
  StandInIds stand_ins_in(const Request& request, bool with_cookies) const;
  bool has_own_secret(std::string_view text) const;
  RequestKey key_of(const Request& normalized) const;
  std::vector<size_t> fitting(const RequestKey& key) const;
  std::vector<std::string> conflicts(size_t index, const NameValues& headers,
                                     const StandInIds& sent) const;
  std::vector<Candidate> candidates(const Request& request, const Request& normalized) const;
  std::optional<std::string> message_difference(const std::string& recorded,
                                                const std::string& actual) const;
  GrpcScript grpc_script_for(const HarEntry& entry) const;
  std::string restored(std::string_view text, std::string_view media = "") const;
  NameValues restored_headers(NameValues headers) const;

  const Har& har_;
  Credentials& credentials_;
  const Scrubber& scrubber_;
  const ProtoSchema& schema_;
  GetSecrets declared_secrets_;
  SecretIndex stand_ins_;
  StandInIds own_stand_ins_;
  std::vector<Indexed> indexed_;
  std::map<RequestKey, std::vector<size_t>> by_key_;
  std::set<RequestKey> open_keys_;
};

/// Why a request that has a stand-in cannot be added to a cassette.
inline Error needs_whole_recording() {
  return {
      "it has the stand-in of a secret from a replayed reply; record all, without --only-missing",
      Status::kFailed};
}

}  // namespace retake::replay
