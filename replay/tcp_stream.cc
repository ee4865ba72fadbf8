#include "replay/tcp_stream.h"

#include <arpa/inet.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cstring>

namespace retake::replay {

namespace {

constexpr size_t kMaxBufferedBytes = size_t{4} << 20;

void turn_on_tcp_option(const Fd& socket, int option) {
  const int on = 1;
  ::setsockopt(socket.get(), IPPROTO_TCP, option, &on, sizeof on);
}

}  // namespace

TcpStream::TcpStream(ServerContext& context, Fd socket, Reader& reader)
    : context_(context),
      reader_(&reader),
      socket_(std::move(socket)),
      watch_(context.loop, socket_.get(), FdWatch::kReadable,
             [this](unsigned events) { on_ready(events); }) {
  turn_on_tcp_option(socket_, TCP_NODELAY);
}

void TcpStream::start_tls(std::unique_ptr<TlsSession> session) {
  tls_ = std::move(session);
  input_is_encrypted_ = offering_;
  offer_again_ = true;
  flush();
}

void TcpStream::on_ready(unsigned events) {
  if ((events & FdWatch::kReadable) != 0) pump();
  if ((events & FdWatch::kWritable) == 0 || !is_open()) return;
  flush();
  if (output_.empty() && !reader_ended_) reader_->on_drained();
}

bool TcpStream::pump() {
  if (!is_open() || peer_ended_ || offering_ || input_.size() >= kMaxBufferedBytes) return false;
  char buffer[65536];
  const ssize_t count = ::recv(socket_.get(), buffer, sizeof buffer, MSG_DONTWAIT);
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return false;
  const std::uint64_t before = ++context_.activity;
  if (count > 0) {
    has_received_ = true;
    accept_bytes({buffer, static_cast<size_t>(count)});
    offer_input();
    // A client may hold its next bytes back until these are acknowledged, and look idle meanwhile.
    if (context_.activity == before && is_open()) turn_on_tcp_option(socket_, TCP_QUICKACK);
  } else {
    if (count < 0 && failure_.empty()) failure_ = std::strerror(errno);
    peer_ended_ = true;
    offer_input();
  }
  return true;
}

void TcpStream::accept_bytes(std::string_view bytes) {
  if (!tls_) {
    input_ += bytes;
    return;
  }
  const bool was_established = tls_->is_established();
  const TlsSession::State state = tls_->receive(bytes, input_);
  if (!was_established && tls_->is_established()) reader_->on_secured();
  if (!is_open()) return;
  if (state == TlsSession::State::kFailed) failure_ = tls_->failure();
  if (state != TlsSession::State::kOpen) peer_ended_ = true;
  flush();
}

void TcpStream::offer_input() {
  offer_again_ = true;
  if (offering_) return;
  offering_ = true;
  while (std::exchange(offer_again_, false) && !input_.empty() && !reader_ended_) {
    std::string_view rest = input_;
    reader_->on_input(rest);
    input_.erase(0, input_.size() - rest.size());
    if (std::exchange(input_is_encrypted_, false)) accept_bytes(std::exchange(input_, {}));
  }
  offering_ = false;
  if (peer_ended_) end();
  update();
}

void TcpStream::end() {
  peer_ended_ = true;
  if (reader_ended_ || std::exchange(ending_, true)) return;
  reader_->on_end();
  reader_ended_ = true;
  finish(false);
}

void TcpStream::write(std::string_view bytes) {
  if (!is_open() || finishing_ || write_closed_) return;
  if (tls_) {
    tls_->send(bytes);
  } else {
    output_ += bytes;
  }
  flush();
}

void TcpStream::finish(bool tell_tls) {
  if (tls_ && tell_tls && !finishing_) tls_->send_close();
  finishing_ = true;
  flush();
}

void TcpStream::flush() {
  if (!is_open()) return;
  if (tls_) tls_->take_output(output_);
  if (before_sending_ && (finishing_ || !output_.empty())) before_sending_();
  while (sent_ < output_.size() && !write_closed_) {
    const ssize_t count = ::send(socket_.get(), output_.data() + sent_, output_.size() - sent_,
                                 MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) break;
    ++context_.activity;
    if (count >= 0) {
      sent_ += static_cast<size_t>(count);
    } else {
      // What the peer sent before it left can still be read.
      if (failure_.empty()) failure_ = std::strerror(errno);
      write_closed_ = true;
    }
  }
  if (sent_ == output_.size() || write_closed_) {
    output_.clear();
    sent_ = 0;
  }
  update();
}

void TcpStream::update() {
  if (!is_open()) return;
  if (finishing_ && output_.empty()) {
    if (reader_ended_) {
      close();
      return;
    }
    if (!std::exchange(write_closed_, true)) {
      ::shutdown(socket_.get(), SHUT_WR);
      ++context_.activity;
    }
  }
  const bool reading = !peer_ended_ && input_.size() < kMaxBufferedBytes;
  watch_.set_events((reading ? FdWatch::kReadable : FdWatch::kNone) |
                    (output_.empty() ? FdWatch::kNone : FdWatch::kWritable));
}

void TcpStream::close() {
  if (!is_open()) return;
  reader_ended_ = true;
  watch_.reset();
  socket_.reset();
  tls_.reset();
  output_ = std::string();
  sent_ = 0;
  ++context_.activity;
}

void TcpStream::reset() {
  if (before_sending_) before_sending_();
  const linger at_once{1, 0};
  if (is_open()) ::setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  close();
}

bool TcpStream::peer_has_sent() const {
  int unread = 0;
  return has_received_ ||
         (is_open() && ::ioctl(socket_.get(), SIOCINQ, &unread) == 0 && unread > 0);
}

bool TcpStream::peer_has_ended() {
  pollfd end{socket_.get(), POLLRDHUP, 0};
  end_has_come_ = end_has_come_ || peer_ended_ || !is_open() || ::poll(&end, 1, 0) > 0;
  return end_has_come_;
}

bool TcpStream::awaits_acknowledgement() const {
  int unsent = 0;
  int queued = 0;
  return is_open() && !peer_ended_ && ::ioctl(socket_.get(), SIOCOUTQNSD, &unsent) == 0 &&
         unsent > 0 && ::ioctl(socket_.get(), SIOCOUTQ, &queued) == 0 && queued > unsent;
}

std::string TcpStream::local_address() const {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  ::getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&address), &size);
  char text[INET_ADDRSTRLEN] = "";
  ::inet_ntop(AF_INET, &address.sin_addr, text, sizeof text);
  return text;
}

bool TcpStream::is_backed_up() const { return output_.size() - sent_ >= kMaxBufferedBytes; }

}  // namespace retake::replay
