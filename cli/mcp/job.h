#pragma once

#include <optional>
#include <string>

#include "capture/run.h"
#include "cli/mcp/protocol.h"
#include "cli/mcp/sampling.h"
#include "cli/mcp/tools.h"

// The worker's side of a call. It and the server exchange lines of JSON:
//
//   to the server   {admit: RUNS}, {progress: TEXT}, {alert: ALERT}, {released: true},
//                   {result: RESULT}
//   to the worker   {refusal: TEXT or null} for `admit`; {tool, arguments} for a live run

namespace retake::cli::mcp {

class Job {
 public:
  struct Request {
    Tool::Kind kind;
    Json arguments;
  };

  struct Channels {
    int calls = -1;
    int model = -1;
  };

  Job(Channels channels, capture::RunOptions run_options, std::string name, std::string files,
      std::string key)
      : options(std::move(run_options)),
        handle(std::move(name)),
        file_stem(std::move(files)),
        key_path(std::move(key)),
        sampler(channels.model, options.policies),
        channel_(channels.calls) {}

  /// Lets the run of `scenario` ask the client's model, unless it has routes of its own for that.
  void offer_model(const Scenario& scenario);

  /// Asks the server whether `runs` runs may start, one after another.
  Result<> admit(std::int64_t runs);
  /// Says that what was admitted is over.
  void release();
  void progress(std::string_view text);
  /// Tells the operator of what in `result` is a refusal or a violation.
  void alert(const Json& result);
  /// Answers the call that is being served, and alerts unless that was done before.
  void answer(Json result, bool alerted = false);

  int channel() const { return channel_; }
  /// Waits for the next call of a live run. Nothing once the server has gone.
  std::optional<Request> next_request();

  /// Refuses a path that lies under a policy's `blocked_roots`.
  Result<> check_readable(const std::string& path) const;
  /// Refuses one that is also outside its `working_roots`, or else its `allowed_write_paths`.
  Result<> check_writable(const std::string& path) const;

  capture::RunOptions options;
  const std::string handle;
  const std::string file_stem;  ///< The files that it saves are this and a suffix.
  const std::string key_path;   ///< Signs attestations, unless it is empty.
  Sampler sampler;

 private:
  void tell(std::string_view key, Json value);
  std::optional<Json> receive();

  int channel_;
  LineBuffer input_;
};

inline constexpr const char* kCaptureSuffix = ".capture.json";
inline constexpr const char* kReplaySuffix = ".retake.yaml";

/// Serves a call that starts a worker. A live run's later calls are served in here too.
void serve_call(Job& job, Tool::Kind kind, const Json& arguments);
void serve_live_run(Job& job, const Json& arguments);

/// The argument `scenario`, as approved by its call.
Checked<Scenario> scenario_of_call(const Json& document, const Json& arguments);
Json result_of_run(const Job& job, capture::RunResult run);

}  // namespace retake::cli::mcp
