#pragma once

#include <deque>
#include <string_view>
#include <vector>

#include "capture/network/live_route.h"
#include "cli/mcp/protocol.h"
#include "schemas/policy.h"

// A confined program's questions to the client's model. The worker asks the server one at a time,
// in lines of JSON: the parameters of sampling/createMessage, and back {result} or {error: TEXT}.

namespace retake::cli::mcp {

inline constexpr std::string_view kSamplingPath = "/sampling";

/// The parameters to send for a program's request, which is its `round`th, counting from 1.
Result<Json> check_sampling_request(const std::vector<const Policy*>& policies,
                                    std::string_view body, std::int64_t round);
/// What the program gets of the client's result.
Result<Json> check_sampling_result(const std::vector<const Policy*>& policies, const Json& result);

class Sampler final : public capture::LiveRoute {
 public:
  Sampler(int channel, std::vector<const Policy*> policies)
      : channel_(channel), policies_(std::move(policies)) {}

  std::string_view path() const override { return kSamplingPath; }
  void serve(Call call) override;
  bool waiting() const override { return !calls_.empty(); }
  int channel() const override { return channel_; }
  bool read_channel() override;

  bool was_used() const { return !routes_.empty(); }
  /// Adds routes that answer as the model did, so that the scenario runs with no client.
  void add_routes(Json& scenario) const;
  /// What the policy refused.
  const std::vector<std::string>& refusals() const { return refusals_; }

 private:
  void ask_next();
  void answer_first(const Result<Json>& result);

  int channel_;
  std::vector<const Policy*> policies_;
  LineBuffer input_;
  std::deque<Call> calls_;  ///< The first is with the client.
  std::int64_t rounds_ = 0;
  std::vector<Json> routes_;
  std::vector<std::string> refusals_;
};

}  // namespace retake::cli::mcp
