#include "cli/mcp/alerts.h"

#include <unistd.h>

#include <ctime>

#include "base/os/clock.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/output.h"
#include "replay/http/status_request.h"

namespace retake::cli::mcp {
namespace {

constexpr unsigned kDeliverySeconds = 5;
constexpr size_t kMostAlertsWaiting = 1000;

/// Messages never hold the URL's path, which is often the receiver's secret.
Result<> post_to_receiver(const std::string& address, const std::string& body) {
  const std::optional<replay::Url> url = replay::parse_url(address);
  if (!url) return fail(Status::kBadInput, "it is not a URL");
  RETAKE_ASSIGN(const auto loop, Loop::create());
  RETAKE_ASSIGN(const auto clock, RealClock::create(*loop));
  std::optional<Result<replay::Head>> reply;
  replay::StatusRequest request(*loop, *clock, {},
                                [&](const Result<replay::Head>& head) { reply = head; });
  RETAKE_TRY(request.send({.method = "POST",
                           .url = *url,
                           .headers = {{"User-Agent", format("retake/{}", kVersion)},
                                       {"Content-Type", "application/json"}},
                           .body = body}));
  while (!reply) loop->run_once();
  RETAKE_ASSIGN(const replay::Head head, *reply);
  if (head.status / 100 == 2) return {};
  return fail(Status::kInconclusive, "the receiver answered {} {}", head.status,
              head.reason.substr(0, 100));
}

void say_undelivered(std::string_view why) {
  say(format("an alert did not reach alert_webhook: {}", why));
}

}  // namespace

Alerts::Alerts(Loop& loop, const std::vector<const Policy*>& policies) : loop_(loop) {
  for (const Policy* policy : policies) {
    if (!policy->alert_webhook.empty()) urls_.push_back(policy->alert_webhook);
  }
}

void Alerts::post(Json alert) {
  alert.set("time", utc_text(std::time(nullptr)) + "Z");
  for (const std::string& url : urls_) {
    if (waiting_.size() >= kMostAlertsWaiting) return say_undelivered("too many are waiting");
    waiting_.push_back({url, to_json(alert)});
  }
}

void Alerts::advance() {
  if (sender_ && !watch_) {
    if (!sender_->wait()) say_undelivered(format("no answer in {} seconds", kDeliverySeconds));
    sender_.reset();
  }
  for (; !sender_ && !waiting_.empty(); waiting_.pop_front()) {
    Result<Worker> worker = Worker::start([&](int) {
      ::alarm(kDeliverySeconds);
      const Result<> posted = post_to_receiver(waiting_.front().url, waiting_.front().body);
      if (!posted) say_undelivered(posted.error().message);
    });
    if (!worker) {
      say_undelivered(worker.error().message);
      continue;
    }
    sender_.emplace(std::move(*worker));
    watch_ = FdWatch(loop_, sender_->channel(), FdWatch::kReadable,
                     [this](unsigned) { watch_.reset(); });
  }
}

}  // namespace retake::cli::mcp
