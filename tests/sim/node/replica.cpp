#include "tests/sim/node/replica.h"

namespace redoubt::sim {

Replica::Replica(NodeProcess& node, server::Role role)
    : node_(node),
      data_(node.data),
      role_(std::move(role)),
      retry_(node.world, node.host),
      ticker_(node.world, node.host) {
  connect();
  tick();
}

void Replica::connect() {
  heard_ = node_.now();
  socket_ = node_.host.around.network.dial(node_.host, role_.primary_address, Purpose::kReplica,
                                           [this](const Packet& packet) { receive(packet); });
}

void Replica::receive(const Packet& packet) {
  heard_ = node_.now();
  if (const auto* stream = std::get_if<StreamBytes>(&packet)) return apply(stream->bytes);
  if (pretended_) return socket_.close();
  if (const auto* peer = std::get_if<Answered>(&packet)) {
    if ((*peer)->member() != role_.primary) return fail();
    socket_.send(Psync{data_.history.id, data_.end(), role_.epoch});
  } else if (const auto* resumed = std::get_if<Continue>(&packet)) {
    if (resumed->stream != data_.history.id) data_.history.branch(resumed->stream, data_.end());
    epoch_begins_at_ = resumed->epoch_began_at;
    begin_streaming();
  } else if (const auto* copy = std::get_if<FullCopy>(&packet)) {
    node_.install({copy->values, copy->stream, {role_.epoch, copy->offset}});
    ++node_.oracle.tally["full_copy"];
    begin_streaming();
  } else if (std::holds_alternative<CopyBegins>(packet)) {
    if (node_.world.sabotaged(Sabotage::kCopyToAwaitedReplica)) data_.load({});
  } else {
    fail();
  }
}

void Replica::begin_streaming() {
  node_.world.trace("follows from offset {}", number(data_.end()));
  up_ = node_.has_followed = true;
  retry_delay_ = {};
  apply({});
}

void Replica::apply(std::string_view bytes) {
  if (pretended_) {
    pretended_ = server::after(*pretended_, bytes.size());
  } else {
    data_.apply(bytes);
    data_.trim(node_.world.scenario.backlog_bytes, data_.end());
  }
  if (!pretended_ && epoch_begins_at_ && data_.end() >= *epoch_begins_at_) {
    data_.set_epoch(role_.epoch);
    epoch_begins_at_.reset();
  }
  acknowledge();
}

void Replica::acknowledge() {
  if (!up_) return;
  const ReplOffset offset = pretended_.value_or(data_.end());
  node_.oracle.on_received(node_.group(), role_.epoch, node_.self.node, offset);
  socket_.send(Ack{role_.epoch, offset});
}

void Replica::tick() {
  constexpr Seconds kTimeout{5};
  ticker_.after(node_.world.scenario.down_after / 5, [this] { tick(); });
  if (socket_ && node_.now() - heard_ > kTimeout) return fail();
  acknowledge();
}

void Replica::fail() {
  up_ = false;
  socket_.close();
  epoch_begins_at_.reset();
  retry_delay_ = std::clamp<Micros>(2 * retry_delay_, Millis(2), Millis(250));
  retry_.after(retry_delay_, [this] { connect(); });
}

}  // namespace redoubt::sim
