// A RESP client that waits on its own thread, for the CLI and for MIGRATE. Errors name the address.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "common/base/byte_buffer.h"
#include "common/base/files.h"
#include "common/base/time.h"
#include "common/net/address.h"
#include "common/resp/value.h"
#include "common/resp/writer.h"

namespace redoubt::tls {
class Context;
class Session;
}  // namespace redoubt::tls

namespace redoubt::os {

class BlockingClient {
 public:
  // `patience` bounds each silence of the peer, not a whole exchange. With a context it speaks TLS.
  static Result<BlockingClient> dial(const net::Address& address, Millis patience, const tls::Context* tls = nullptr);

  const net::Address& address() const { return address_; }
  Status send(resp::Argv request) { return send_encoded(resp::encode_request(request)); }
  Status send_encoded(std::string_view bytes);
  Result<resp::Value> receive();
  // An error reply is a failure here.
  Result<resp::Value> call(resp::Argv request);
  Result<resp::Value> call(std::initializer_list<std::string_view> request) { return call(resp::Argv(request)); }

  // For what is not RESP, such as a full copy.
  Result<std::string> read_line();
  Result<std::size_t> read(std::span<char> room);  // At least one byte.

 private:
  BlockingClient(net::Address address, Descriptor socket) : address_(std::move(address)), socket_(std::move(socket)) {}
  Status shake_hands(const tls::Context& context);
  Status transmit(std::string_view bytes);
  Status transmit_ciphertext();
  Result<std::size_t> receive_some(std::span<char> room);
  Status fill();
  Error failure(std::string_view what) const;

  net::Address address_;
  Descriptor socket_;
  std::shared_ptr<tls::Session> tls_;
  ByteBuffer input_;
};

}  // namespace redoubt::os
