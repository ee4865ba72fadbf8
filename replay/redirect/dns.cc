#include "replay/redirect/dns.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cstring>

#include "base/text.h"

namespace retake::replay {

namespace {

using namespace std::string_view_literals;

constexpr size_t kDnsHeaderBytes = 12;
constexpr size_t kMaxLabelBytes = 63;
constexpr size_t kMaxNameBytes = 253;
constexpr int kQueriesAtOnce = 1024;
constexpr std::string_view kTypeAndClassOfAddress = "\0\1\0\1"sv;
constexpr std::string_view kTypeAndClassOfIpv6Address = "\0\x1C\0\1"sv;
/// The question's name by reference, type A, class IN, one minute to live, and the address.
constexpr std::string_view kLoopbackRecord = "\xC0\x0C\0\1\0\1\0\0\0\x3C\0\4\x7F\0\0\1"sv;

struct Question {
  std::string name;
  std::string_view bytes;
};

std::optional<Question> read_question(std::string_view bytes) {
  Question question;
  size_t at = 0;
  while (at < bytes.size() && bytes[at] != 0) {
    const size_t size = static_cast<unsigned char>(bytes[at]);
    if (size > kMaxLabelBytes || at + 1 + size > bytes.size()) return std::nullopt;
    question.name += (at == 0 ? "" : ".") + to_lower(bytes.substr(at + 1, size));
    at += 1 + size;
  }
  at += 1 + kTypeAndClassOfAddress.size();
  if (at > bytes.size() || question.name.size() > kMaxNameBytes) return std::nullopt;
  if (question.name.empty()) question.name = ".";
  question.bytes = bytes.substr(0, at);
  return question;
}

}  // namespace

std::optional<DnsAnswer> answer_query(std::string_view query, bool resolves) {
  constexpr int kIsAnswer = 0x80;
  constexpr int kOpcode = 0x78;
  constexpr int kAuthoritative = 0x04;
  constexpr int kRecursionDesired = 0x01;
  constexpr int kRecursionAvailable = 0x80;
  constexpr int kFormatError = 1;
  constexpr int kServerFailure = 2;
  if (query.size() < kDnsHeaderBytes || (query[2] & kIsAnswer) != 0) return std::nullopt;
  const bool is_one_plain_query = (query[2] & kOpcode) == 0 && query.substr(4, 2) == "\0\1"sv;
  const auto question =
      is_one_plain_query ? read_question(query.substr(kDnsHeaderBytes)) : std::nullopt;

  DnsAnswer answer{"", std::string(query.substr(0, 2))};
  answer.packet.resize(kDnsHeaderBytes);
  answer.packet[2] = static_cast<char>(kIsAnswer | kAuthoritative | (query[2] & kRecursionDesired));
  answer.packet[3] = static_cast<char>(kRecursionAvailable | (question ? 0 : kFormatError));
  if (!question) return answer;
  answer.name = question->name;
  answer.packet[5] = 1;
  answer.packet += question->bytes;
  answer.is_for_address = question->bytes.ends_with(kTypeAndClassOfAddress) ||
                          question->bytes.ends_with(kTypeAndClassOfIpv6Address);
  if (!resolves) {
    answer.packet[3] = static_cast<char>(kRecursionAvailable | kServerFailure);
  } else if (question->bytes.ends_with(kTypeAndClassOfAddress)) {
    answer.packet[7] = 1;
    answer.packet += kLoopbackRecord;
  }
  return answer;
}

Result<> add_loopback_addresses(const Fd& socket, std::set<std::string> names) {
  std::erase_if(names, [](const std::string& name) { return name.starts_with("127."); });
  names.insert("127.0.0.2");
  names.erase("0.0.0.0");
  int aliases = 0;
  for (const std::string& name : names) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    if (::inet_pton(AF_INET, name.c_str(), &address.sin_addr) != 1) continue;
    ifreq request{};
    format("lo:{}", ++aliases).copy(request.ifr_name, IFNAMSIZ - 1);
    const auto set = [&](unsigned long what) {
      std::memcpy(&request.ifr_addr, &address, sizeof address);
      return ::ioctl(socket.get(), what, &request) == 0;
    };
    if (!set(SIOCSIFADDR)) return fail_errno("give the run's loopback the address", name);
    address.sin_addr.s_addr = INADDR_BROADCAST;
    if (!set(SIOCSIFNETMASK)) return fail_errno("give the run's loopback the address", name);
  }
  return {};
}

NameServer::NameServer(ServerContext& context, Fd socket, std::optional<std::string> own_name)
    : context_(context),
      own_name_(std::move(own_name)),
      socket_(std::move(socket)),
      watch_(context.loop, socket_.get(), FdWatch::kReadable, [this](unsigned) { drain(); }) {}

void NameServer::drain() {
  for (int served = 0; served < kQueriesAtOnce; ++served) {
    char query[1500];
    sockaddr_in client{};
    socklen_t client_size = sizeof client;
    const ssize_t size = ::recvfrom(socket_.get(), query, sizeof query, MSG_DONTWAIT,
                                    reinterpret_cast<sockaddr*>(&client), &client_size);
    if (size < 0) return;
    ++context_.activity;
    const auto answer = answer_query({query, static_cast<size_t>(size)}, !own_name_);
    if (!own_name_) {
      context_.event_log.add_lookup(answer ? answer->name : "");
    } else if (answer && answer->is_for_address && answer->name != *own_name_ &&
               answer->name != "localhost") {
      context_.event_log.add_lookup(answer->name);
    }
    if (!answer) continue;
    ::sendto(socket_.get(), answer->packet.data(), answer->packet.size(), MSG_DONTWAIT,
             reinterpret_cast<sockaddr*>(&client), client_size);
  }
}

}  // namespace retake::replay
