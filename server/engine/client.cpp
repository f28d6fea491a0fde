#include "server/engine/client.h"

#include "server/engine/clients.h"
#include "server/engine/proxy_hooks.h"

namespace redoubt::server {

struct Client::Waiting {
  Suspension suspension;
  net::Timer timer;
};

Client::Client(Clients& clients, Origin from)
    : id(clients.next_id()), origin(from), created(clients.scheduler_.now()), last_active(created), clients_(clients) {}

Client::~Client() { clients_.forget(*this); }

void Client::push(FunctionRef<void(resp::Writer&)> write) {
  if (!connected()) return;
  ByteBuffer& buffer = running > 0 ? deferred_pushes_ : output_;
  resp::Writer writer(buffer, proxy ? resp::Protocol::kResp3 : protocol());
  const resp::Writer::Mark mark = writer.mark();
  write(writer);
  if (proxy) proxy->on_push(buffer, static_cast<std::size_t>(mark));
  running == 0 ? link_->pushed(writer.bytes_since(mark)) : link_->enforce_output_limit();
}

void Client::close() {
  if (std::exchange(closed_, true)) return;
  end_suspension();
  clients_.reap_soon(*this);
}

void Client::interrupt() {
  interrupted |= !closed_;
  close();
}

void Client::close_after_reply() { link_ ? link_->finish({}) : close(); }

void Client::hand_over(ClientLink::Receiver receiver) { link_->finish(std::move(receiver)); }

void Client::suspend(Suspension suspension) {
  REDOUBT_CHECK(link_ != nullptr);
  REDOUBT_CHECK(!suspended());
  suspension_ = std::make_unique<Waiting>(Waiting{std::move(suspension), net::Timer(clients_.scheduler_)});
  if (const std::optional<Millis> timeout = suspension_->suspension.timeout) {
    suspension_->timer.after(*timeout, [this] { time_out(); });
  }
}

void Client::resume(FunctionRef<void(resp::Writer&)> write_reply) {
  if (closed_) return;
  const resp::Writer::Mark mark = writer_.mark();
  write_reply(writer_);
  if (running == 0) command_ended(mark, {.reveals_data = true});
  resume();
}

void Client::resume() {
  end_suspension();
  last_active = clients_.scheduler_.now();  // Its reply has yet to leave.
  if (connected()) link_->pump_soon();
}

bool Client::may_time_out() const { return suspended() && suspension_->suspension.on_timeout; }

void Client::time_out() {
  if (may_time_out()) resume(suspension_->suspension.on_timeout);
}

void Client::command_ended(resp::Writer::Mark mark, Ending ending) {
  if (replies != Replies::kOn) [[unlikely]] {
    if (replies != Replies::kSkipNext) writer_.rewind(mark);
    if (replies == Replies::kSkipThis) replies = Replies::kOn;
    if (replies == Replies::kSkipNext) replies = Replies::kSkipThis;
  }
  if (!link_) return;
  const bool is_on_record = proxy && proxy->on_reply(mark, ending.had_effects);
  link_->replied(ending.reveals_data || is_on_record, ending.is_write || is_on_record);
  if (!deferred_pushes_.empty()) [[unlikely]] {
    output_.append(deferred_pushes_.view());
    link_->pushed(std::exchange(deferred_pushes_, {}).size());
  }
}

void Client::end_suspension() {
  const std::unique_ptr<Waiting> ended = std::move(suspension_);
  if (ended && ended->suspension.on_end) ended->suspension.on_end();
}

}  // namespace redoubt::server
