#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/os/fd.h"
#include "replay/server_context.h"
#include "replay/tls/session.h"

namespace retake::replay {

/// A TCP connection with its buffers, and TLS where that was started. No call on it reaches the
/// reader, but for those that say so.
class TcpStream {
 public:
  class Reader {
   public:
    virtual ~Reader() = default;
    /// Takes what it can use off the front of `input`. It gets the rest again with the next bytes.
    virtual void on_input(std::string_view& input) = 0;
    /// Nothing more will come. Called once, after the last input.
    virtual void on_end() = 0;
    /// The socket has taken all that was written.
    virtual void on_drained() {}
    /// The handshake of TLS is done.
    virtual void on_secured() {}
  };

  /// The socket may still be connecting.
  TcpStream(ServerContext& context, Fd socket, Reader& reader);
  TcpStream(const TcpStream&) = delete;
  TcpStream& operator=(const TcpStream&) = delete;

  void set_reader(Reader& reader) { reader_ = &reader; }
  /// What the reader has not taken yet counts as the first bytes of TLS.
  void start_tls(std::unique_ptr<TlsSession> session);
  const TlsSession* tls() const { return tls_.get(); }

  /// `notice` is called before anything goes out that the peer could be waiting for.
  void before_sending(std::function<void()> notice) { before_sending_ = std::move(notice); }
  /// Bytes for a peer that has gone are dropped.
  void write(std::string_view bytes);
  /// Sends what was written and then the end of the stream. It reads on until the peer ends too,
  /// because closing with bytes unread would reset the connection and lose the reply.
  void finish(bool tell_tls = true);
  /// Closes at once, without a call of `on_end`.
  void close();
  /// The same with a reset, as a crashed server or a firewall does.
  void reset();
  /// Offers the reader what it left. This one does call back.
  void offer_input();
  /// Reads what has come, and says whether there was anything. This too calls back.
  bool pump();
  /// Ends the reader as if the peer had closed.
  void end();

  bool is_open() const { return static_cast<bool>(socket_); }
  /// The peer has sent a byte, and has ended its stream. Neither need have been read yet.
  bool peer_has_sent() const;
  bool peer_has_ended();
  /// So much waits to be sent that the reader should make no more.
  bool is_backed_up() const;
  /// The kernel holds bytes back until an acknowledgement comes, which it will by itself.
  bool awaits_acknowledgement() const;
  /// The IPv4 address that the peer connected to.
  std::string local_address() const;
  /// Why it ended, where the peer did not simply close.
  const std::string& failure() const { return failure_; }

 private:
  void on_ready(unsigned events);
  void accept_bytes(std::string_view bytes);
  void flush();
  void update();

  ServerContext& context_;
  Reader* reader_;
  std::function<void()> before_sending_;
  Fd socket_;
  FdWatch watch_;
  std::unique_ptr<TlsSession> tls_;
  std::string input_;
  std::string output_;
  size_t sent_ = 0;
  std::string failure_;
  bool offering_ = false;
  bool offer_again_ = false;
  bool input_is_encrypted_ = false;
  bool has_received_ = false;
  bool end_has_come_ = false;
  bool peer_ended_ = false;
  bool ending_ = false;
  bool reader_ended_ = false;
  bool finishing_ = false;
  bool write_closed_ = false;
};

}  // namespace retake::replay
