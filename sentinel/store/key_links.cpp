#include "sentinel/store/key_links.h"

namespace redoubt::sentinel {
namespace {

constexpr std::size_t kLongestQueue = 4 * control::kLongestEntry;
constexpr Millis kAskAgainAfter{100};

template <typename Message>
auto* copy_in(Message& message) {
  using Copy = std::conditional_t<std::is_const_v<Message>, const KeyCopy, KeyCopy>;
  return std::visit(
      [](auto& each) -> Copy* {
        if constexpr (requires { each.copy; }) return &each.copy;
        return nullptr;
      },
      message);
}

// About its size on the wire.
std::size_t weight_of(const KeyMessage& message) {
  constexpr std::size_t kMark = 100;
  constexpr std::size_t kVote = 300;
  std::size_t weight = kVote;
  if (const KeyCopy* copy = copy_in(message)) weight += copy->name.size() + (copy->value ? copy->value->size() : 0);
  if (const auto* list = std::get_if<KeyList>(&message)) {
    for (const KeyMark& mark : list->marks) weight += kMark + mark.name.size();
  }
  if (const auto* changes = std::get_if<KeyChanges>(&message)) {
    for (const KeyCopy& copy : changes->chosen) weight += kVote + copy.name.size();
  }
  return weight;
}

}  // namespace

KeyLinks::KeyLinks(Io& io, Peers& peers, Receiver receiver)
    : io_(io), peers_(peers), receiver_(std::move(receiver)), loopback_(io, [this] {
        for (const KeyMessage& message : std::exchange(to_self_, {})) receiver_(peers_.self(), message);
      }) {}

void KeyLinks::send(const SentinelId& to, KeyMessage message) {
  if (to == peers_.self()) {
    to_self_.push_back(std::move(message));
    return loopback_.soon();
  }
  if (!reaches(to)) return;
  Lane& lane = lanes_[to];
  if (lane.queued > kLongestQueue) return;
  std::size_t offset = 0;
  const auto enqueue = [&](KeyMessage each) {
    lane.queued += weight_of(each);
    lane.queue.push_back({std::move(each), offset});
  };
  if (KeyCopy* copy = copy_in(message); copy != nullptr && copy->value) {
    for (; copy->value->size() - offset > kWindow; offset += kWindow) {
      enqueue(KeyPiece{{copy->name, copy->vote, copy->value->substr(offset, kWindow)}});
    }
    copy->value->erase(0, offset);
  }
  enqueue(std::move(message));
  pump(to, lane);
}

void KeyLinks::pump(const SentinelId& to, Lane& lane) {
  const Peers::Peer* peer = peers_.find(to);
  const bool understands = peer != nullptr && peer->hello && peer->hello->format > kFirstFormat;
  while (understands && !lane.queue.empty() && lane.sent - lane.received < kWindow) {
    KeyParcel parcel = std::move(lane.queue.front());
    lane.queue.pop_front();
    const std::size_t weight = weight_of(*parcel.message);
    lane.queued -= weight;
    lane.sent += weight;
    if (lane.sent - lane.received >= kWindow / 2) {
      parcel.asks_for = lane.sent;
      lane.asked = io_.now();
    }
    peers_.send(to, std::move(parcel));
  }
  if (lane.queue.empty()) return;
  chores_.no_later_than(io_.now() + kAskAgainAfter);
  if (!understands || io_.since(lane.asked) < kAskAgainAfter) return;
  // The question or its receipt may have been lost with a link.
  lane.asked = io_.now();
  peers_.send(to, KeyParcel{.asks_for = lane.sent});
}

void KeyLinks::do_chores() {
  std::erase_if(lanes_, [&](const auto& lane) { return !reaches(lane.first); });
  for (auto& [id, lane] : lanes_) pump(id, lane);
}

void KeyLinks::receive(const SentinelId& from, const PeerMessage& message) {
  if (const auto* parcel = std::get_if<KeyParcel>(&message)) {
    if (parcel->asks_for != 0) peers_.send(from, KeyReceipt{parcel->asks_for});
    if (parcel->message) unpack(from, *parcel);
  } else if (const auto* receipt = std::get_if<KeyReceipt>(&message)) {
    Lane& lane = lanes_[from];
    if (receipt->bytes <= lane.sent) lane.received = std::max(lane.received, receipt->bytes);
    pump(from, lane);
  }
}

void KeyLinks::unpack(const SentinelId& from, const KeyParcel& parcel) {
  const bool is_piece = std::holds_alternative<KeyPiece>(*parcel.message);
  if (!is_piece && parcel.offset == 0) return receiver_(from, *parcel.message);
  const KeyCopy* copy = copy_in(*parcel.message);
  if (copy == nullptr || !copy->value) return;
  KeyValue& arriving = lanes_[from].arriving;
  if (parcel.offset == 0) arriving = {copy->name, copy->vote.write()};
  const bool follows = arriving.name == copy->name && arriving.write == copy->vote.write() &&
                       arriving.bytes.size() == parcel.offset && parcel.offset < control::kLongestEntry;
  if (!follows) return;
  arriving.bytes += *copy->value;
  if (is_piece) return;
  KeyMessage joined = *parcel.message;
  copy_in(joined)->value = std::exchange(arriving, {}).bytes;
  receiver_(from, joined);
}

}  // namespace redoubt::sentinel
