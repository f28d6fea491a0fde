#include "sentinel/nodes/managed_watch.h"

namespace redoubt::sentinel {

void ManagedWatch::send(const ControlPtr& message) {
  if (is_open() && reply_to_) channel_.send(message);
}

void ManagedWatch::dismiss(const ControlPtr& update) {
  dismissal_ = std::get<control::ViewUpdate>(*update).view.version;
  on_answer = [this, update](bool) {
    if (status()->ping != 0 && !is_dismissed()) send(update);
  };
  send(update);
}

bool ManagedWatch::is_dismissed() const {
  return status() && (status()->node != node().id || status()->view >= dismissal_);
}

void ManagedWatch::on_open(const control::Identity& peer) {
  reply_to_.reset();
  has_status_ = false;
  delivery = {};
  voters_told_.reset();
  if (peer.program == control::Program::kNode && peer.id == node().id.text) {
    reply_to_ = std::make_shared<Channel*>(&channel_);
  }
}

void ManagedWatch::on_arrival(const Arrival& arrival) {
  const auto* fresh = message_in<control::NodeStatus>(arrival);
  const auto* pong = has_status_ ? message_in<control::Pong>(arrival) : nullptr;
  if (fresh != nullptr || pong != nullptr) {
    const bool is_first = !std::exchange(has_status_, true);
    trouble_.clear();
    fresh != nullptr ? hear(*fresh) : hear_again(*pong);
    if (!reply_to_) return;
    on_answer(is_first);
    const bool announces = status() && status()->site && status()->site->announces;
    if (announces && voters_told_ != voters_) send(voters_told_ = voters_);
    return;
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
