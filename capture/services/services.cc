#include "capture/services/services.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/os/files.h"
#include "base/os/signals.h"
#include "base/text.h"
#include "capture/services/service_probe.h"
#include "normalize/normalizer.h"
#include "replay/http/message.h"

namespace retake::capture {

namespace {

constexpr Nanos kFirstProbePause = 500 * kMicrosecond;
constexpr Nanos kLongestProbePause = 20 * kMillisecond;
constexpr Nanos kLongestBackoff = 60 * kSecond;
constexpr int kFailedChecksInARow = 3;
constexpr int kMaxCheckExtensions = 10;
constexpr size_t kMaxServiceLogBytes = size_t{4} << 20;
constexpr size_t kShownLogLines = 20;

std::string describe_service_ending(const process::ExitStatus& ending) {
  if (ending.signal) return "killed by " + signal_name(*ending.signal);
  return format("exited with code {}", ending.code.value_or(0));
}

bool waits_for_cpu_or_disk(pid_t pid) {
  const std::string stat = read_file(format("/proc/{}/stat", pid)).value_or("");
  const size_t name_end = stat.rfind(") ");
  return name_end != std::string::npos && (stat[name_end + 2] == 'R' || stat[name_end + 2] == 'D');
}

}  // namespace

/// The life of one service.
class Services::Supervisor {
 public:
  enum class State { kStarting, kReady, kDown, kLost };

  Supervisor(Services& owner, const Service& service) : owner_(owner), service_(service) {}

  Result<> start(const ServeUntil& serve_until) {
    RETAKE_ASSIGN(output_, make_pipe());
    watch_ =
        FdWatch(owner_.loop_, output_.read.get(), FdWatch::kReadable, [this](unsigned) { read(); });
    launch();
    const bool in_time = serve_until([this] { return !restarting(); },
                                     service_.ready.kind == Service::Ready::Kind::kQuiet);
    if (state_ != State::kLost && !in_time) lose("was not ready in time");
    if (state_ == State::kLost && failure_.empty()) failure_ = "ended before the target started";
    if (state_ == State::kLost) {
      return fail(Status::kInconclusive, "the service {} did not start", service_.name);
    }
    started_ = true;
    return {};
  }

  bool restarting() const {
    return supervising_ && (state_ == State::kStarting || state_ == State::kDown);
  }

  void stop_supervising() {
    supervising_ = false;
    cancel_probes();
  }

  void add_to(Record& record, const normalize::Normalizer& normalizer) {
    for (size_t reads = 0; reads < 64 && read(); ++reads) {
    }
    const bool cut = log_.size() >= kMaxServiceLogBytes;
    std::vector<std::string> lines = split_lines(normalizer.text(
        log_, cut ? normalize::Completeness::kCut : normalize::Completeness::kWhole));
    if (!lines.empty() && lines.back().empty()) lines.pop_back();
    if (cut) lines.emplace_back("[the log is kept up to 4 MiB]");
    for (const std::string& event : events_) record.events.push_back({service_.name, event});
    if (!failure_.empty()) {
      const auto shown = static_cast<std::ptrdiff_t>(std::min(lines.size(), kShownLogLines));
      record.problems.push_back(
          {started_ ? Status::kFailed : Status::kInconclusive,
           normalizer.text(format("the service {} {}", service_.name, failure_)),
           lines.empty() ? "It printed nothing."
                         : "The end of its log:\n" + join({lines.end() - shown, lines.end()}, "\n"),
           service_.place});
    }
    record.logs[service_.name] = std::move(lines);
  }

  std::uint64_t activity = 0;

 private:
  using OnEnd = std::function<void(const process::ExitStatus&)>;

  Result<pid_t> spawn(const std::vector<std::string>& command, bool logged, OnEnd on_end) {
    RETAKE_ASSIGN(process::SpawnPlan plan,
                  owner_.layout_.spawn_plan(command, service_.environment));
    const Fd nothing(::open("/dev/null", O_RDWR | O_CLOEXEC));
    plan.input = nothing.get();
    plan.output = plan.error = logged ? output_.write.get() : nothing.get();
    // The reaper may outlive this, and report an ending then.
    auto report = [this, alive = std::weak_ptr(alive_),
                   on_end = std::move(on_end)](const process::ExitStatus& ending) {
      if (alive.expired()) return;
      ++activity;
      if (supervising_) on_end(ending);
    };
    RETAKE_ASSIGN(const process::Reaper::Child child,
                  owner_.reaper_.spawn(plan, std::move(report)));
    ++activity;
    if (owner_.on_spawn) owner_.on_spawn(child);
    return child.pid;
  }

  static void kill_group(pid_t& leader) {
    if (leader > 1) ::kill(-leader, SIGKILL);
    leader = 0;
  }

  void launch() {
    state_ = State::kStarting;
    unsearched_.clear();
    failed_checks_ = 0;
    probe_pause_ = kFirstProbePause;
    const auto pid = spawn(service_.command, true, [this](const auto& ending) { on_end(ending); });
    if (!pid) {
      lose("could not be started: " + pid.error().message);
      return;
    }
    pid_ = *pid;
    probe_readiness();
  }

  bool read() {
    char buffer[65536];
    const ssize_t size = output_.read ? ::read(output_.read.get(), buffer, sizeof buffer) : 0;
    if (size <= 0) return false;
    ++activity;
    const std::string_view bytes(buffer, static_cast<size_t>(size));
    log_ += bytes.substr(0, kMaxServiceLogBytes - log_.size());
    if (!supervising_ || state_ != State::kStarting ||
        service_.ready.kind != Service::Ready::Kind::kOutput) {
      return true;
    }
    const std::string wanted = owner_.layout_.variables.expand(service_.ready.text);
    unsearched_ += bytes;
    if (contains(unsearched_, wanted)) become_ready();
    unsearched_.erase(0, unsearched_.size() - std::min(unsearched_.size(), wanted.size()));
    return true;
  }

  void probe_readiness() {
    const Service::Ready& ready = service_.ready;
    const auto on_result = [this](bool success) { success ? become_ready() : probe_again(); };
    switch (ready.kind) {
      case Service::Ready::Kind::kQuiet: become_ready(); break;
      case Service::Ready::Kind::kOutput: break;
      case Service::Ready::Kind::kCommand: run_check(ready.command, on_result); break;
      case Service::Ready::Kind::kPort:
        if (!port_probe_.connect(ready.port, on_result)) probe_again();
        break;
      case Service::Ready::Kind::kHttp: probe_url(on_result); break;
    }
  }

  void probe_url(const std::function<void(bool)>& on_result) {
    const auto url = replay::parse_url(owner_.layout_.variables.expand(service_.ready.text));
    if (!url || url->scheme != "http") {
      lose("has a ready.http that does not start with http://");
      return;
    }
    if (!port_probe_.get(*url, on_result)) probe_again();
  }

  // The kernel gives no notice when somebody starts to listen.
  void probe_again() {
    alarm_ = owner_.clock_.after(probe_pause_, [this] { probe_readiness(); });
    probe_pause_ = std::min(probe_pause_ + probe_pause_ / 4, kLongestProbePause);
  }

  void run_check(const std::vector<std::string>& command, std::function<void(bool)> on_result) {
    const auto pid = spawn(command, false,
                           [this, check = ++checks_,
                            on_result = std::move(on_result)](const process::ExitStatus& ending) {
                             if (check != checks_) return;
                             kill_group(check_pid_);
                             if (ending.not_started) {
                               lose("could not be checked: " + ending.not_started->message);
                             } else {
                               on_result(ending.code == 0);
                             }
                           });
    check_pid_ = pid.value_or(0);
    if (!pid) lose("could not be checked: " + pid.error().message);
  }

  void cancel_probes() {
    alarm_.cancel();
    port_probe_.cancel();
    ++checks_;
    kill_group(check_pid_);
  }

  void become_ready() {
    state_ = State::kReady;
    schedule_health_check();
  }

  void schedule_health_check() {
    if (!service_.health) return;
    alarm_ = owner_.clock_.after(service_.health->interval_ms * kMillisecond, [this] {
      limit_health_check(kMaxCheckExtensions);
      run_check(service_.health->command, [this](bool success) { on_health(success); });
    });
  }

  // A check that the machine's load holds up says nothing about the service.
  void limit_health_check(int extensions) {
    alarm_ = owner_.clock_.after(service_.health->timeout_ms * kMillisecond, [this, extensions] {
      if (extensions > 0 && (waits_for_cpu_or_disk(check_pid_) || waits_for_cpu_or_disk(pid_))) {
        limit_health_check(extensions - 1);
      } else {
        on_health(false);
      }
    });
  }

  void on_health(bool success) {
    cancel_probes();
    failed_checks_ = success ? 0 : failed_checks_ + 1;
    if (failed_checks_ < kFailedChecksInARow) {
      schedule_health_check();
      return;
    }
    state_ = State::kDown;
    kill_group(pid_);
  }

  void on_end(const process::ExitStatus& ending) {
    if (state_ == State::kLost) return;
    const bool was_ready = state_ == State::kReady;
    const bool unhealthy = state_ == State::kDown;
    state_ = State::kDown;
    cancel_probes();
    kill_group(pid_);
    read();
    if (ending.not_started) {
      lose("could not be started: " + ending.not_started->message);
      return;
    }
    const std::string what =
        unhealthy ? "failed its health check" : describe_service_ending(ending);
    events_.push_back(what);
    if (restarts_ < service_.max_retries) {
      restart_later();
    } else if (was_ready && started_ && ending.code == 0) {
      state_ = State::kLost;  // The target may well have told it to stop.
    } else {
      lose(format("{}{}{}", ending.signal && !unhealthy ? "was " : "", what,
                  was_ready || unhealthy ? "" : " before it was ready"));
    }
  }

  void restart_later() {
    const Nanos first = std::min(service_.backoff_ms * kMillisecond, kLongestBackoff);
    const Nanos pause = std::min(first << std::min<std::int64_t>(restarts_++, 20), kLongestBackoff);
    alarm_ = owner_.clock_.after(pause, [this] {
      events_.emplace_back("restarted");
      launch();
    });
  }

  void lose(std::string why) {
    state_ = State::kLost;
    failure_ = std::move(why);
    cancel_probes();
  }

  Services& owner_;
  const Service& service_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  State state_ = State::kDown;
  bool started_ = false;
  bool supervising_ = true;
  pid_t pid_ = 0;
  std::int64_t restarts_ = 0;
  std::vector<std::string> events_;
  std::string failure_;

  Pipe output_;
  FdWatch watch_;
  std::string log_;
  std::string unsearched_;

  Alarm alarm_;
  PortProbe port_probe_{owner_.loop_, owner_.clock_, owner_.reaper_};
  Nanos probe_pause_ = 0;
  pid_t check_pid_ = 0;
  std::uint64_t checks_ = 0;  ///< The number of the only check whose ending counts.
  int failed_checks_ = 0;
};

Services::Services(const Scenario& scenario, Loop& loop, Clock& real_clock, process::Reaper& reaper,
                   const RunLayout& layout)
    : scenario_(scenario), loop_(loop), clock_(real_clock), reaper_(reaper), layout_(layout) {}

Services::~Services() = default;

Result<> Services::start(size_t index, const ServeUntil& serve_until) {
  supervisors_.push_back(std::make_unique<Supervisor>(*this, scenario_.services[index]));
  return supervisors_.back()->start(serve_until);
}

std::uint64_t Services::activity() const {
  std::uint64_t sum = 0;
  for (const auto& supervisor : supervisors_) sum += supervisor->activity;
  return sum;
}

bool Services::restarting() const {
  return std::any_of(supervisors_.begin(), supervisors_.end(),
                     [](const auto& supervisor) { return supervisor->restarting(); });
}

void Services::stop_supervising() {
  for (const auto& supervisor : supervisors_) supervisor->stop_supervising();
}

Services::Record Services::finish(const normalize::Normalizer& normalizer) {
  stop_supervising();
  Record record;
  for (const auto& supervisor : supervisors_) supervisor->add_to(record, normalizer);
  return record;
}

}  // namespace retake::capture
