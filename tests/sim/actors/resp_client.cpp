#include "tests/sim/actors/resp_client.h"

#include "common/resp/writer.h"

namespace redoubt::sim {

RespClient::RespClient(net::Network& network, const net::Address& address)
    : connection_(network.dial(address, {.on_data = [this] { read(); },
                                         .on_close =
                                             [this](const net::Disconnect&) {
                                               closed_ = true;
                                               finish();
                                             }})) {}

void RespClient::send(const std::vector<Words>& requests, Done done) {
  REDOUBT_CHECK(is_free());
  std::string bytes;
  for (const Words& words : requests)
    bytes += resp::encode_request(std::vector<std::string_view>(words.begin(), words.end()));
  expected_ = requests.size();
  done_ = std::move(done);
  connection_->write(bytes);
}

void RespClient::read() {
  while (std::optional<resp::Value> reply = resp::take_value(connection_->input()).take()) {
    replies_.push_back(std::move(*reply));
  }
  if (replies_.size() == expected_) finish();
}

void RespClient::finish() {
  if (done_) std::exchange(done_, nullptr)(std::exchange(replies_, {}));
}

}  // namespace redoubt::sim
