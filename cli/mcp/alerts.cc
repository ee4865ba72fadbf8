#include "cli/mcp/alerts.h"

#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <ctime>

#include "base/os/clock.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/output.h"
#include "replay/http/message.h"
#include "replay/tls/session.h"

namespace retake::cli::mcp {
namespace {

constexpr unsigned kDeliverySeconds = 5;
constexpr size_t kMostAlertsWaiting = 1000;

Result<Fd> connect_to_receiver(const std::string& name, int port) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int code = ::getaddrinfo(name.c_str(), std::to_string(port).c_str(), &wanted, &found)) {
    return fail(Status::kInconclusive, "cannot resolve {}: {}", name, ::gai_strerror(code));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses(found, ::freeaddrinfo);
  for (const addrinfo* address = found; address != nullptr; address = address->ai_next) {
    Fd socket(::socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (socket && ::connect(socket.get(), address->ai_addr, address->ai_addrlen) == 0)
      return socket;
  }
  return fail_errno("connect to", name);
}

/// Sends the request and returns the first line of the response.
Result<std::string> exchange_with_receiver(int socket, replay::TlsSession* tls, std::string out) {
  if (tls != nullptr) tls->send(std::exchange(out, ""));
  std::string response;
  while (!contains(response, "\n") && response.size() < 4096) {
    if (tls != nullptr) tls->take_output(out);
    RETAKE_TRY(write_all(socket, std::exchange(out, ""), "the receiver"));
    char buffer[16384];
    const ssize_t size = ::read(socket, buffer, sizeof buffer);
    if (size <= 0) break;
    const std::string_view bytes(buffer, static_cast<size_t>(size));
    if (tls == nullptr) {
      response += bytes;
    } else if (tls->receive(bytes, response) == replay::TlsSession::State::kFailed) {
      return fail(Status::kInconclusive, "{}", tls->failure());
    }
  }
  return std::string(trim(std::string_view(response).substr(0, response.find('\n'))));
}

/// Messages never hold the URL's path, which is often the receiver's secret.
Result<> post_to_receiver(const std::string& address, const std::string& body) {
  const std::optional<replay::Url> url = replay::parse_url(address);
  if (!url) return fail(Status::kBadInput, "it is not a URL");
  const replay::HostPort host = replay::split_authority(url->authority);
  replay::TlsContext context;
  std::unique_ptr<replay::TlsSession> tls;
  if (url->secure()) {
    RETAKE_ASSIGN(context, replay::TlsSession::client_context(""));
    RETAKE_ASSIGN(tls, replay::TlsSession::connect(*context, host.name));
  }
  RETAKE_ASSIGN(const Fd socket,
                connect_to_receiver(host.name, host.port.value_or(url->secure() ? 443 : 80)));
  const std::string request = format(
      "POST {} HTTP/1.1\r\nHost: {}\r\nUser-Agent: retake/{}\r\nContent-Type: application/json\r\n"
      "Content-Length: {}\r\nConnection: close\r\n\r\n{}",
      url->target(), url->authority, kVersion, body.size(), body);
  RETAKE_ASSIGN(const std::string line, exchange_with_receiver(socket.get(), tls.get(), request));
  const std::vector<std::string_view> words = split(line, ' ');
  if (words.size() > 1 && words[1].starts_with('2')) return {};
  return fail(Status::kInconclusive, "the receiver answered \"{}\"", line.substr(0, 100));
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
