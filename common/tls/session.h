// One end of a TLS connection, with no socket: ciphertext in and plaintext out, and the reverse.
// After any call, send what ciphertext() holds. A session may move to another thread, but belongs to one at a time.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "common/base/byte_buffer.h"
#include "common/base/result.h"

struct ssl_st;

namespace redoubt::tls {

class Session {
 public:
  static constexpr std::size_t kWriteBytes = 64 * 1024;  // A good size for one write(), whose output is copied.

  explicit Session(ssl_st* ssl);  // Owns it. See Context.
  Session(const Session&) = delete;
  ~Session();

  void feed(std::string_view ciphertext) { incoming_.append(ciphertext); }
  // Advances the handshake, and decrypts what fits. Fails only once all that came before the failure has been read.
  Result<std::size_t> read(std::span<char> room);
  // read() has more to say, with nothing more fed.
  bool readable() const { return readable_; }

  void write(std::string_view plaintext);
  std::size_t held() const { return held_.size(); }  // Written, and waiting for the handshake.
  void end();                                        // Tells the peer that nothing follows.

  std::string_view ciphertext() const { return outgoing_.view(); }
  void ciphertext_sent();

  bool established() const { return established_; }
  bool ended_by_peer() const { return ended_by_peer_; }  // Why read() failed.
  std::string peer_common_name() const;                  // Of its verified certificate; empty if it showed none.

 private:
  friend struct Transport;

  bool seal(std::string_view plaintext);
  void note_stop(int returned);

  ssl_st* ssl_;
  ByteBuffer incoming_;
  ByteBuffer outgoing_;
  std::string held_;
  std::optional<Error> failure_;
  bool readable_ = false;
  bool established_ = false;
  bool ended_by_peer_ = false;
};

// Why OpenSSL's last call on this thread failed.
std::string last_failure();

}  // namespace redoubt::tls
