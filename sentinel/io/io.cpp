#include "sentinel/io/io.h"

namespace redoubt::sentinel {

namespace {

constexpr Millis kStall{100};

}  // namespace

void Io::advance(Now now) {
  if (const auto due = next_alarm(); due && now.monotonic - std::max(*due, now_.monotonic) > kStall) {
    awake_since_ = now.monotonic;
  }
  now_ = now;
}

void Io::note_backlog(Micros age) {
  if (age > kStall) awake_since_ = now();
}

void Io::deliver(LinkId link, const Arrival& arrival) {
  const auto found = receivers_.find(link);
  if (found == receivers_.end()) return;
  const std::shared_ptr<Receiver> receiver = found->second;
  if (std::holds_alternative<net::Disconnect>(arrival)) receivers_.erase(found);
  (*receiver)(arrival);
}

void Io::synced(std::uint64_t sequence) {
  while (!syncing_.empty() && syncing_.begin()->first <= sequence) syncing_.extract(syncing_.begin()).mapped()();
}

void Io::ring() {
  while (!alarms_.empty() && alarms_.begin()->first <= now()) {
    Alarm& alarm = *alarms_.begin()->second;
    alarm.cancel();
    const std::function<void()> callback = alarm.callback_;  // It may destroy the alarm.
    callback();
  }
}

std::optional<Instant> Io::next_alarm() const {
  if (alarms_.empty()) return std::nullopt;
  return alarms_.begin()->first;
}

void Io::emit(Effect effect) { effects_.push_back(std::move(effect)); }

void Io::persist(JournalRecord record, std::function<void()> then) {
  const std::uint64_t sequence = then ? ++last_record_ : 0;
  if (then) syncing_[sequence] = std::move(then);
  emit(Persist{sequence, std::make_shared<JournalRecord>(std::move(record))});
}

void Io::persist_keys(std::vector<KeyRecord> records, std::function<void(const Status&)> then) {
  REDOUBT_CHECK(!keys_syncing_);
  keys_syncing_ = std::move(then);
  emit(PersistKeys{std::make_shared<const std::vector<KeyRecord>>(std::move(records))});
}

void Alarm::at(Instant deadline) {
  cancel();
  place_ = io_.alarms_.emplace(deadline, this);
}

void Alarm::no_later_than(Instant deadline) {
  if (!place_ || (*place_)->first > deadline) at(deadline);
}

void Alarm::cancel() {
  if (place_) io_.alarms_.erase(*place_);
  place_.reset();
}

void Channel::dial(Dial::Kind kind, const net::Address& address) {
  adopt(io_.new_link());
  io_.emit(Dial{link_, kind, address});
}

void Channel::post(std::string url, std::string body, bool streamed, std::string authorization, Millis timeout) {
  adopt(io_.new_link());
  io_.emit(
      Post{link_, std::move(url), std::move(body), streamed, std::move(authorization), streamed ? Millis(0) : timeout});
}

void Channel::adopt(LinkId link) {
  close();
  link_ = link;
  io_.receivers_[link] = receiver_;
}

void Channel::close() {
  if (io_.receivers_.erase(link_) > 0) io_.emit(Close{link_});
}

void Channel::send(control::Message message) {
  send(Send::Payload(std::make_shared<const control::Message>(std::move(message))));
}

void Channel::send(Send::Payload payload) {
  if (in_use()) io_.emit(Send{link_, std::move(payload)});
}

}  // namespace redoubt::sentinel
