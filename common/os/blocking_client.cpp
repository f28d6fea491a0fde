#include "common/os/blocking_client.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cerrno>
#include <memory>

#include "common/base/text.h"
#include "common/tls/context.h"
#include "common/tls/session.h"

namespace redoubt::os {

Result<BlockingClient> BlockingClient::dial(const net::Address& address, Millis patience, const tls::Context* tls) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int code = ::getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found)) {
    return error("cannot resolve {}: {}", address.host, ::gai_strerror(code));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, ::freeaddrinfo);
  const timeval limit{.tv_sec = patience.count() / 1000, .tv_usec = patience.count() % 1000 * 1000};
  Error failure;
  for (; found != nullptr; found = found->ai_next) {
    BlockingClient client(address, Descriptor(::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0)));
    const int fd = client.socket_.get();
    const int on = 1;
    ::setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) ::setsockopt(fd, SOL_SOCKET, option, &limit, sizeof limit);
    if (::connect(fd, found->ai_addr, found->ai_addrlen) == 0) {
      if (tls != nullptr) TRY(client.shake_hands(*tls));
      return client;
    }
    failure = client.failure("connect to");
  }
  return failure;
}

Error BlockingClient::failure(std::string_view what) const {
  if (errno == EAGAIN || errno == EINPROGRESS) errno = ETIMEDOUT;
  return errno_error(fmt::format("cannot {} {}", what, to_string(address_)));
}

Status BlockingClient::shake_hands(const tls::Context& context) {
  tls_ = context.dial(address_.host);
  TRY(transmit_ciphertext());
  while (!tls_->established()) TRY(fill());
  return {};
}

Status BlockingClient::send_encoded(std::string_view bytes) {
  if (!tls_) return transmit(bytes);
  for (std::size_t at = 0; at < bytes.size(); at += tls::Session::kWriteBytes) {
    tls_->write(bytes.substr(at, tls::Session::kWriteBytes));
    TRY(transmit_ciphertext());
  }
  return {};
}

Status BlockingClient::transmit_ciphertext() {
  Status sent = transmit(tls_->ciphertext());
  tls_->ciphertext_sent();
  return sent;
}

Status BlockingClient::transmit(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return failure("write to");
    if (sent > 0) bytes.remove_prefix(sent);
  }
  return {};
}

Result<std::size_t> BlockingClient::receive_some(std::span<char> room) {
  const ssize_t got = ::recv(socket_.get(), room.data(), room.size(), 0);
  if (got == 0) return error("{} closed the connection", to_string(address_));
  if (got < 0 && errno != EINTR) return failure("read from");
  return got < 0 ? 0 : static_cast<std::size_t>(got);
}

Status BlockingClient::fill() {
  const std::span<char> room = input_.reserve(128 * 1024);
  if (!tls_) {
    input_.commit(TRY(receive_some(room)));
    return {};
  }
  if (!tls_->readable()) tls_->feed({room.data(), TRY(receive_some(room))});
  const Result<std::size_t> size = tls_->read(room);
  Status answered = transmit_ciphertext();
  if (!size && tls_->ended_by_peer()) return error("{} closed the connection", to_string(address_));
  if (!size) return error("cannot talk to {}: {}", to_string(address_), size.error().message);
  input_.commit(*size);
  return answered;
}

Result<resp::Value> BlockingClient::receive() {
  while (true) {
    if (std::optional<resp::Value> value = TRY(resp::take_value(input_))) return std::move(*value);
    TRY(fill());
  }
}

Result<resp::Value> BlockingClient::call(resp::Argv request) {
  TRY(send(request));
  resp::Value reply = TRY(receive());
  if (reply.is_error()) return error("{} refused {}: {}", to_string(address_), request[0], escape_controls(reply.text));
  return reply;
}

Result<std::string> BlockingClient::read_line() {
  constexpr std::size_t kLongestLine = 64 * 1024;
  while (input_.view().find('\n') == std::string_view::npos) {
    if (input_.size() > kLongestLine) return error("{} sent a line that is too long", to_string(address_));
    TRY(fill());
  }
  std::string line(input_.view().substr(0, input_.view().find('\n')));
  input_.consume(line.size() + 1);
  if (line.ends_with('\r')) line.pop_back();
  return line;
}

Result<std::size_t> BlockingClient::read(std::span<char> room) {
  while (input_.empty()) TRY(fill());
  const std::size_t size = input_.view().copy(room.data(), room.size());
  input_.consume(size);
  return size;
}

}  // namespace redoubt::os
