#include "sentinel/nodes/managed_watch.h"

namespace redoubt::sentinel {

void ManagedWatch::show(ControlPtr update) {
  update_ = std::move(update);
  if (is_open() && reply_to_) channel_.send(update_);
}

bool ManagedWatch::has_seen_it() const {
  return status() && (status()->node != node().id || status()->view >= version());
}

void ManagedWatch::on_open(const control::Identity& peer) {
  reply_to_.reset();
  if (peer.program == control::Program::kNode && peer.id == node().id.text) {
    reply_to_ = std::make_shared<Channel*>(&channel_);
  }
}

void ManagedWatch::on_arrival(const Arrival& arrival) {
  if (const auto* status = message_in<control::NodeStatus>(arrival)) {
    if (reply_to_ && update_ && status->ping != 0 && status->view < version()) channel_.send(update_);
    trouble_.clear();
    return hear(*status);
  }
  // A node that is stuck says so in place of an answer.
  if (const auto* excuse = message_in<control::LiveEvent>(arrival)) trouble_ = excuse->event.message;
  const auto* request = message_in<control::Propose>(arrival);
  if (request == nullptr || !reply_to_) return;
  const auto answer = [link = std::weak_ptr(reply_to_), id = request->id](control::Outcome outcome) {
    outcome.id = id;
    if (const auto channel = link.lock()) (*channel)->send(std::move(outcome));
  };
  propose_(node().id, *request, answer);
}

}  // namespace redoubt::sentinel
