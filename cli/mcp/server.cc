// Routes calls to workers and their answers back. Nothing here waits for a target.
#include "cli/mcp/server.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <list>

#include "base/encoding.h"
#include "base/json_rpc.h"
#include "base/os/signals.h"
#include "cli/mcp/alerts.h"
#include "cli/mcp/call_limits.h"
#include "cli/mcp/job.h"
#include "cli/mcp/results.h"
#include "cli/output.h"
#include "fsdiff/run_root.h"
#include "sandbox/policy/audit_log.h"

namespace retake::cli::mcp {
namespace {

constexpr size_t kMostWorkers = 64;
constexpr size_t kMostQueuedCalls = 64;
constexpr size_t kMostSavedRuns = 100;
/// After this, a worker that was told to stop is killed, and its reaper ends the tree.
constexpr Nanos kStopPatience = 10 * kSecond;

/// How long a stateless call may take to come again with the model's answer.
constexpr Nanos kRetryPatience = 600 * kSecond;

/// A worker's way to the client's model.
struct ModelLink {
  Fd channel;
  FdWatch watch;
  LineBuffer input;
  std::optional<Json> question;  ///< Until it is answered.
  std::string question_id;       ///< Set while the client has it.
  /// Pending while the question is the reply to the first call, which is to come again.
  Alarm retry;
  std::optional<Json> held_result;  ///< That call's, where the worker gave it meanwhile.
};

/// A worker, with the calls that wait for it. It is serving the first.
struct PendingCall {
  Worker worker;
  std::string handle;
  const Tool* started_by = nullptr;
  std::deque<ToolCall> calls;
  FdWatch watch;  ///< Empty once the worker has ended.
  LineBuffer output;
  Alarm last_resort;
  bool admitted = false;
  bool closed = false;  ///< It takes no more calls.
  std::int64_t progress = 0;
  std::string progress_text = "running";
  ModelLink model;
};

class Server {
 public:
  Server(const capture::RunOptions& options, std::string key_path, Loop& loop, Clock& clock,
         std::string folder)
      : options_(options),
        key_path_(std::move(key_path)),
        loop_(loop),
        clock_(clock),
        folder_(std::move(folder)),
        call_limits_(options.policies),
        alerts_(loop, options.policies) {}

  Result<> run() {
    RETAKE_ASSIGN(const auto signals,
                  SignalWatch::create(loop_, {SIGINT, SIGTERM, SIGHUP}, [this](int) { leave(); }));
    client_ = FdWatch(loop_, STDIN_FILENO, FdWatch::kReadable, [this](unsigned) { read_client(); });
    // A plain file cannot be watched, and is always ready.
    while (!client_ && !leaving_) read_client();
    Alarm patience;
    for (;;) {
      std::erase_if(pending_calls_, [this](PendingCall& pending_call) {
        return !pending_call.watch && !pending_call.model.retry.pending() && retire(pending_call);
      });
      send_finished_batches();
      alerts_.advance();
      if (leaving_ && pending_calls_.empty() && (alerts_.idle() || out_of_patience_)) return {};
      if (leaving_ && !patience.pending()) {
        patience = clock_.after(kStopPatience, [this] { out_of_patience_ = true; });
      }
      loop_.run_once();
    }
  }

 private:
  void send(const Json& message) {
    if (output_open_ && !print(to_json(message) + '\n')) {
      output_open_ = false;
      leave();
    }
  }

  void send_to(const std::shared_ptr<Json>& batch, Json message) {
    if (!batch) return send(message);
    batch->push(std::move(message));
  }

  void reply(const ToolCall& call, const Json& result) {
    if (!call.id.is_null()) send_to(call.batch, tool_reply(call, result));
  }

  /// A batch is whole once no call refers to it.
  void send_finished_batches() {
    std::erase_if(batches_, [this](const std::shared_ptr<Json>& batch) {
      if (batch.use_count() > 1) return false;
      if (!batch->is_null()) send(*batch);
      return true;
    });
  }

  void leave() {
    leaving_ = true;
    client_.reset();
    for (PendingCall& pending_call : pending_calls_) stop(pending_call);
  }

  /// Its calls are left to the caller, and get no more messages from here.
  void stop(PendingCall& pending_call) {
    pending_call.model.retry = {};
    if (pending_call.last_resort.pending()) return;
    pending_call.closed = true;
    pending_call.worker.send_signal(SIGTERM);
    ::shutdown(pending_call.worker.channel(), SHUT_WR);
    pending_call.last_resort =
        clock_.after(kStopPatience, [&pending_call] { pending_call.worker.send_signal(SIGKILL); });
  }

  void read_client() {
    char buffer[65536];
    const ssize_t size = ::read(STDIN_FILENO, buffer, sizeof buffer);
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
    input_.append(size > 0 ? std::string_view(buffer, static_cast<size_t>(size)) : "\n");
    for (std::optional<std::string> line; !leaving_ && (line = input_.take());) {
      IncomingLine incoming = read_line(*line, session_);
      const auto batch =
          incoming.is_batch ? batches_.emplace_back(std::make_shared<Json>()) : nullptr;
      for (Incoming& message : incoming.messages) {
        if (message.reply) send_to(batch, std::move(*message.reply));
        if (message.call) message.call->batch = batch;
        if (message.call) accept(std::move(*message.call));
        if (message.cancelled_id && !message.cancelled_id->is_null()) cancel(*message.cancelled_id);
        if (message.response) take_response(*message.response);
      }
    }
    if (size <= 0) leave();
  }

  PendingCall* pending_call_serving(const Json& id) {
    for (PendingCall& pending_call : pending_calls_) {
      for (const ToolCall& call : pending_call.calls) {
        if (call.id == id) return &pending_call;
      }
    }
    return nullptr;
  }

  void cancel(const Json& id) {
    PendingCall* pending_call = pending_call_serving(id);
    if (pending_call == nullptr) return;
    if (pending_call->calls.front().id != id) {
      std::erase_if(pending_call->calls, [&](const ToolCall& call) { return call.id == id; });
      return;
    }
    pending_call->calls.pop_front();
    stop(*pending_call);
    fail_calls(*pending_call, Error{"the run was cancelled"});
  }

  void fail_calls(PendingCall& pending_call, const Error& error) {
    for (const ToolCall& call : std::exchange(pending_call.calls, {})) {
      reply(call, result_of(error));
    }
  }

  void raise_alert(Json alert, const Tool& tool) {
    alert.set("tool", tool.name);
    alerts_.post(std::move(alert));
  }

  /// A run logs its own refusals. These are the ones that came before there was a run.
  void log_refusal(const Tool& tool, const std::string& reason) {
    const auto log = sandbox::AuditLog::open(options_.policies, format("mcp:{}", tool.name));
    if (log) (void)log->write("refusal", Json::object({{"reason", reason}}));
  }

  void accept(ToolCall call) {
    if (pending_call_serving(call.id) != nullptr) {
      return send_to(call.batch, rpc::error(call.id, rpc::ErrorCode::kInvalidRequest,
                                            "a request with this id is still being served"));
    }
    if (!call.request_state.empty()) return resume(call);
    Checked<Json> arguments = check_arguments(*call.tool, std::move(call.arguments));
    if (!arguments) {
      const Json result = bounded(result_of(arguments.error()));
      if (const Json alert = alert_for(result); !alert.is_null()) {
        log_refusal(*call.tool, arguments.error()[0].summary);
        raise_alert(alert, *call.tool);
      }
      return reply(call, result);
    }
    call.arguments = std::move(*arguments);
    const Result<> taken = call.tool->continues_a_run() ? enqueue(call) : start(call);
    if (!taken) reply(call, result_of(taken.error()));
  }

  Result<> enqueue(const ToolCall& call) {
    const auto pending_call =
        std::find_if(pending_calls_.begin(), pending_calls_.end(), [&](const PendingCall& one) {
          return !one.closed && one.handle == call.arguments["run"].text();
        });
    if (pending_call == pending_calls_.end()) {
      return fail(Status::kBadInput, "no live run has this handle; it was ended or cancelled");
    }
    if (pending_call->calls.size() >= kMostQueuedCalls) {
      return fail(Status::kInconclusive, "{} calls already wait for this run", kMostQueuedCalls);
    }
    pending_call->closed = call.tool->kind == Tool::Kind::kLiveEnd;
    pending_call->calls.push_back(call);
    if (pending_call->calls.size() == 1) hand_over(*pending_call);
    if (pending_call->model.retry.pending()) {
      answer_question(*pending_call,
                      Json::object({{"error", "the client went on without an answer"}}));
    }
    return {};
  }

  static void tell_worker(const PendingCall& pending_call, const Json& message) {
    // Where the worker has gone, its channel is about to say so.
    (void)write_all(pending_call.worker.channel(), to_json(message) + '\n', "a worker");
  }

  void hand_over(PendingCall& pending_call) {
    const ToolCall& call = pending_call.calls.front();
    tell_worker(pending_call,
                Json::object({{"tool", call.tool->name}, {"arguments", call.arguments}}));
    show_progress(pending_call);
    put_question(pending_call);
  }

  void read_question(PendingCall& pending_call) {
    ModelLink& model = pending_call.model;
    char buffer[65536];
    const ssize_t size = ::read(model.channel.get(), buffer, sizeof buffer);
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR)) model.watch.reset();
    if (size > 0) model.input.append({buffer, static_cast<size_t>(size)});
    if (const auto line = model.input.take()) model.question = parse_json(*line).value_or(Json());
    put_question(pending_call);
  }

  /// The client is asked only on behalf of a call, so between those of a live run a question waits.
  void put_question(PendingCall& pending_call) {
    ModelLink& model = pending_call.model;
    if (!model.question || !model.question_id.empty() || pending_call.calls.empty() ||
        pending_call.calls.front().id.is_null() || pending_call.last_resort.pending()) {
      return;
    }
    ToolCall& call = pending_call.calls.front();
    if (!call.offers_sampling) {
      return answer_question(pending_call,
                             Json::object({{"error", "the client does not offer sampling"}}));
    }
    model.question_id = to_hex(random_bytes(16));
    const Json question = sampling_question(call, model.question_id, *model.question);
    if (call.stateless) {
      call.id = call.progress_token = Json();
      model.retry = clock_.after(kRetryPatience, [this, &pending_call] { stop(pending_call); });
    }
    send(question);
  }

  void answer_question(PendingCall& pending_call, const Json& answer) {
    ModelLink& model = pending_call.model;
    (void)write_all(model.channel.get(), to_json(answer) + '\n', "a worker");
    model.question.reset();
    model.question_id.clear();
    model.retry = {};
    if (const auto result = std::exchange(model.held_result, std::nullopt))
      deliver(pending_call, *result);
  }

  PendingCall* pending_call_asking(const std::string& question_id, bool by_reply) {
    for (PendingCall& one : pending_calls_) {
      if (!question_id.empty() && one.model.question_id == question_id &&
          one.model.retry.pending() == by_reply)
        return &one;
    }
    return nullptr;
  }

  void take_response(const Json& response) {
    PendingCall* pending_call = pending_call_asking(response["id"].text(), false);
    if (pending_call == nullptr) return;
    const std::string cause =
        "the client declined: " + response["error"]["message"].text().substr(0, 400);
    answer_question(*pending_call, response["error"].is_null()
                                       ? Json::object({{"result", response["result"]}})
                                       : Json::object({{"error", cause}}));
  }

  /// A stateless call comes again, under a new id.
  void resume(const ToolCall& call) {
    PendingCall* pending_call = pending_call_asking(call.request_state, true);
    if (pending_call == nullptr || pending_call->calls.front().tool != call.tool) {
      return send(rpc::error(call.id, rpc::ErrorCode::kInvalidParams,
                             "the requestState is unknown, or has expired"));
    }
    ModelLink& model = pending_call->model;
    pending_call->calls.front() = call;
    if (!call.sampling_result.is_null() || model.held_result) {
      return answer_question(*pending_call, Json::object({{"result", call.sampling_result}}));
    }
    model.question_id.clear();
    put_question(*pending_call);
  }

  Result<> start(const ToolCall& call) {
    if (pending_calls_.size() >= kMostWorkers) {
      return fail(Status::kInconclusive, "{} calls and live runs are already under way; end some",
                  kMostWorkers);
    }
    const std::string handle = to_hex(random_bytes(8));
    int ends[2];
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
      return fail_errno("create", "a socket pair");
    Fd our_end(ends[0]);
    const Fd their_end(ends[1]);
    RETAKE_ASSIGN(Worker worker, Worker::start([&](int channel) {
                    // The client's streams belong to the protocol alone.
                    const Fd nothing(::open("/dev/null", O_RDWR | O_CLOEXEC));
                    for (const int fd : {STDIN_FILENO, STDOUT_FILENO}) ::dup2(nothing.get(), fd);
                    Job job({channel, their_end.get()}, options_, handle,
                            format("{}/{}", folder_, handle), key_path_);
                    serve_call(job, call.tool->kind, call.arguments);
                  }));
    PendingCall& pending_call =
        pending_calls_.emplace_back(PendingCall{std::move(worker), handle, call.tool, {call}});
    pending_call.closed = true;
    pending_call.watch = FdWatch(loop_, pending_call.worker.channel(), FdWatch::kReadable,
                                 [this, &pending_call](unsigned) { read_worker(pending_call); });
    pending_call.model.channel = std::move(our_end);
    pending_call.model.watch =
        FdWatch(loop_, pending_call.model.channel.get(), FdWatch::kReadable,
                [this, &pending_call](unsigned) { read_question(pending_call); });
    show_progress(pending_call);
    return {};
  }

  void read_worker(PendingCall& pending_call) {
    std::string bytes;
    if (!pending_call.worker.receive(bytes)) pending_call.watch.reset();
    pending_call.output.append(bytes);
    while (const std::optional<std::string> line = pending_call.output.take()) {
      const Json message = parse_json(*line).value_or(Json());
      if (const Json* runs = message.find("admit"))
        admit(pending_call, runs->integer().value_or(1));
      if (message.find("released") != nullptr) pending_call.admitted = false;
      if (const Json* alert = message.find("alert")) raise_alert(*alert, *pending_call.started_by);
      if (const Json* result = message.find("result")) deliver(pending_call, *result);
      if (const Json* text = message.find("progress")) {
        pending_call.progress_text = text->text();
        show_progress(pending_call);
      }
    }
  }

  void admit(PendingCall& pending_call, std::int64_t runs) {
    const auto active = std::count_if(
        pending_calls_.begin(), pending_calls_.end(),
        [](const PendingCall& other) { return other.admitted && !other.last_resort.pending(); });
    const Result<> verdict = call_limits_.admit(runs, active, clock_.now(), local_minute_of_day());
    pending_call.admitted = verdict.has_value();
    if (!verdict) log_refusal(*pending_call.started_by, verdict.error().message);
    tell_worker(pending_call,
                Json::object({{"refusal", verdict ? Json() : verdict.error().message}}));
  }

  void deliver(PendingCall& pending_call, const Json& result) {
    if (pending_call.calls.empty() || pending_call.last_resort.pending()) return;
    if (pending_call.model.retry.pending()) {
      pending_call.model.held_result = result;
      return;
    }
    const ToolCall call = std::move(pending_call.calls.front());
    pending_call.calls.pop_front();
    // Only now does the client know the handle.
    if (call.tool->kind == Tool::Kind::kLiveStart) pending_call.closed = result["run"].is_null();
    reply(call, result);
    if (!pending_call.calls.empty()) hand_over(pending_call);
  }

  /// Also once a second, which lets a client tell a long run from a dead server.
  void show_progress(PendingCall& pending_call) {
    if (leaving_ || pending_call.calls.empty() ||
        pending_call.calls.front().progress_token.is_null())
      return;
    send(progress_notification(pending_call.calls.front(), ++pending_call.progress,
                               pending_call.progress_text));
    if (heartbeat_.pending()) return;
    heartbeat_ = clock_.after(kSecond, [this] {
      for (PendingCall& each : pending_calls_) show_progress(each);
    });
  }

  bool retire(PendingCall& pending_call) {
    const Result<> ended = pending_call.worker.wait();
    const std::string& unanswered = pending_call.model.question_id;
    if (!leaving_ && !unanswered.empty() && !session_.version.empty()) {
      send(rpc::notification("notifications/cancelled", Json::object({{"requestId", unanswered}})));
    }
    if (!leaving_)
      fail_calls(pending_call, ended ? Error{"retake's worker gave no answer"} : ended.error());
    if (pending_call.started_by->starts_something()) saved_.push_back(pending_call.handle);
    for (; saved_.size() > kMostSavedRuns; saved_.pop_front()) {
      for (const char* suffix : {kCaptureSuffix, kReplaySuffix}) {
        ::unlink(format("{}/{}{}", folder_, saved_.front(), suffix).c_str());
      }
    }
    return true;
  }

  const capture::RunOptions& options_;
  const std::string key_path_;
  Loop& loop_;
  Clock& clock_;
  const std::string folder_;
  CallLimits call_limits_;
  Alerts alerts_;
  FdWatch client_;
  LineBuffer input_;
  Session session_;
  std::list<std::shared_ptr<Json>> batches_;
  std::list<PendingCall> pending_calls_;
  std::deque<std::string> saved_;
  Alarm heartbeat_;
  bool output_open_ = true;
  bool leaving_ = false;
  bool out_of_patience_ = false;
};

}  // namespace

Result<> serve_stdio(const capture::RunOptions& options, const std::string& key_path) {
  RETAKE_ASSIGN(const auto loop, Loop::create());
  RETAKE_ASSIGN(const auto clock, RealClock::create(*loop));
  RETAKE_ASSIGN(const auto files, fsdiff::RunRoot::create());
  // Watching makes the input non-blocking, also for a shell that shares it.
  const int input_flags = ::fcntl(STDIN_FILENO, F_GETFL);
  Result<> served = Server(options, key_path, *loop, *clock, files->paths().work()).run();
  ::fcntl(STDIN_FILENO, F_SETFL, input_flags);
  return served;
}

}  // namespace retake::cli::mcp
