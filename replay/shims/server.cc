#include "replay/shims/server.h"

#include <unistd.h>

#include <algorithm>

#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "replay/shims/wire.h"
#include "schemas/names.h"

namespace retake::replay {

namespace {

/// The kernel lets a command line have at most 6 MiB.
constexpr size_t kMaxShimCallBytes = size_t{7} << 20;

std::string shim_command_line(const std::string& name, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), name);
  return shell_join(arguments);
}

}  // namespace

class ShimServer::Caller final : public Connection, TcpStream::Reader {
 public:
  Caller(ShimServer& server, Fd socket)
      : server_(server),
        channel_(server.context_, std::move(socket), *this),
        playback_(server.context_.holds) {}

  TcpStream& channel() override { return channel_; }

 private:
  void on_input(std::string_view& input) override {
    const std::string_view bytes = std::exchange(input, {});
    if (called_) return;
    received_ += bytes;
    std::string_view rest = received_;
    const auto packet = take_packet(rest);
    if (!packet && received_.size() <= kMaxShimCallBytes) return;
    called_ = true;
    const auto words = packet ? split(packet->data, '\0') : std::vector<std::string_view>();
    if (words.size() < 2 || packet->kind != ShimPacket::Kind::kCall) {
      channel_.close();
      return;
    }
    const std::string name(words[0]);
    answer(name, server_.take({name, {words.begin() + 2, words.end()}, std::string(words[1])}));
  }

  void on_end() override { playback_.stop(); }

  void answer(const std::string& name, const CommandShim::Route* route) {
    if (route == nullptr) {
      send(0,
           {ShimPacket::Kind::kStderr, format("{}: no route of this shim fits the call\n", name)});
      send(0, {ShimPacket::Kind::kExit, "127"});
    } else {
      std::int64_t now_ms = 0;
      for (const CommandShim::Output& output : route->outputs) {
        const std::int64_t delay_ms = std::max<std::int64_t>(output.at_ms - now_ms, 0);
        now_ms += delay_ms;
        send(delay_ms, {output.to_stderr ? ShimPacket::Kind::kStderr : ShimPacket::Kind::kStdout,
                        server_.fill_(output.data)});
      }
      send(0, {route->signal ? ShimPacket::Kind::kSignal : ShimPacket::Kind::kExit,
               std::to_string(route->signal.value_or(route->exit_code))});
    }
    playback_.play();
  }

  void send(std::int64_t delay_ms, const ShimPacket& packet) {
    playback_.add({"", delay_ms, [this, bytes = encode_packet(packet)] {
                     channel_.write(bytes);
                     return true;
                   }});
  }

  ShimServer& server_;
  TcpStream channel_;
  Playback playback_;
  std::string received_;
  bool called_ = false;
};

ShimServer::ShimServer(ServerContext& context, const std::vector<CommandShim>& shims, TextMap fill)
    : context_(context), shims_(shims), fill_(std::move(fill)) {}

Result<> ShimServer::install(const std::string& folder, const std::string& executable,
                             int port) const {
  RETAKE_TRY(make_folders(folder));
  for (const CommandShim& shim : shims_) {
    const std::string link = join_path(folder, base_name(shim.name));
    if (::symlink(executable.c_str(), link.c_str()) != 0 && errno != EEXIST) {
      return fail_errno("make the shim", shim.name);
    }
  }
  return write_file(join_path(folder, kShimPortFile), std::to_string(port), 0444);
}

std::unique_ptr<Connection> ShimServer::greet(Fd socket) {
  return std::make_unique<Caller>(*this, std::move(socket));
}

std::vector<std::string> ShimServer::filled(const std::vector<std::string>& words) const {
  std::vector<std::string> result(words.size());
  std::transform(words.begin(), words.end(), result.begin(), fill_);
  return result;
}

const CommandShim::Route* ShimServer::take(ShimCall call) {
  const std::string line = shim_command_line(call.name, call.arguments);
  Problem problem{.summary = "no shim route fits the call " + line};
  call.outcome = EventOutcome::kUnmatched;
  size_t least_distance = SIZE_MAX;
  for (const CommandShim& shim : shims_) {
    if (shim.name != call.name) continue;
    for (const CommandShim::Route& route : shim.routes) {
      const auto wanted = route.arguments ? filled(*route.arguments) : call.arguments;
      if (wanted == call.arguments && calls_[&route] < route.max_calls) {
        ++calls_[&route];
        call.outcome = EventOutcome::kMatched;
        context_.event_log.add_shim_call(std::move(call));
        return &route;
      }
      const std::string wanted_line = shim_command_line(shim.name, wanted);
      const size_t distance =
          wanted == call.arguments
              ? 0
              : 1 + edit_distance(wanted_line.substr(0, 200), line.substr(0, 200));
      if (distance >= least_distance) continue;
      least_distance = distance;
      problem.place = route.place;
      problem.detail = "The nearest route is for " + wanted_line;
      if (distance > 0) continue;
      call.outcome = EventOutcome::kScriptExhausted;
      problem.summary = "no shim route has a call left for " + line;
      problem.detail = format("The route that fits has max_calls: {}.", route.max_calls);
    }
  }
  context_.event_log.add_shim_call(std::move(call));
  context_.event_log.add_unscripted(std::move(problem));
  return nullptr;
}

std::vector<std::string> ShimServer::notes() const {
  std::vector<std::string> notes;
  for (const CommandShim& shim : shims_) {
    for (const CommandShim::Route& route : shim.routes) {
      if (calls_.contains(&route)) continue;
      notes.push_back(
          format("the shim route {} was never called ({})",
                 shim_command_line(shim.name, route.arguments.value_or(std::vector<std::string>())),
                 to_string(route.place)));
    }
  }
  return notes;
}

}  // namespace retake::replay
