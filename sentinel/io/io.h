// The sentinel's whole contact with the world: inputs and the time come in, effects go out. Nothing behind this header
// touches a clock, a socket or a disk, so the daemon and a simulator drive the same logic.
// - A link delivers in order until it closes. Inputs for a link that the sentinel has closed are dropped.
// - Persist effects reach the disk in order.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "common/base/log.h"
#include "common/base/random.h"
#include "common/control/handshake.h"
#include "common/resp/value.h"
#include "sentinel/messages/peer_messages.h"

namespace redoubt::sentinel {

enum class LinkId : std::uint64_t {};

struct Now {
  Instant monotonic;
  UnixMillis wall;
};

// Messages are large and pass through several variants, so they travel by pointer.
using ControlPtr = std::shared_ptr<const control::Message>;
using PeerPtr = std::shared_ptr<const PeerMessage>;

struct Opened {
  control::Identity peer;  // Proved; empty for a stock server.
  net::Address remote;     // With its name resolved.
};
// A piece of a streamed HTTP body, or all of any other.
struct Body {
  std::string bytes;
};
using Arrival = std::variant<Opened, net::Disconnect, ControlPtr, PeerPtr, resp::Value, Body>;

struct Dial {
  enum class Kind { kNode, kPeer, kStock };
  LinkId link;
  Kind kind;
  net::Address address;
};
constexpr Millis kPostTimeout{2000};
// An HTTP POST. Bodies arrive on the link, then a Disconnect: kClosed if the answer was a whole success.
struct Post {
  LinkId link;
  std::string url;
  std::string body;
  bool streamed = false;
  std::string authorization;  // The value of that header, if it is not empty.
  Millis timeout{};           // 0 for none.
};
struct Close {
  LinkId link;
};
struct Send {
  using Payload = std::variant<ControlPtr, PeerPtr, std::vector<std::string>>;  // The last is a stock command.
  LinkId link;
  Payload payload;
};
struct Persist {
  std::uint64_t sequence;  // To be reported once the record is synced; 0 if nothing waits for that.
  std::shared_ptr<const JournalRecord> record;
};
// For the file of keys. One batch is out at a time, and its outcome is reported with keys_synced().
struct PersistKeys {
  std::shared_ptr<const std::vector<KeyRecord>> records;
};
// One of Sentinel's events, for subscribers and the log.
struct Publish {
  std::string channel;
  std::string payload;
};
struct RunScript {
  std::vector<std::string> arguments;  // The first is the path.
};
struct Log {
  log::Level level;
  std::string text;
};
// The sentinel must not go on.
struct Stop {
  std::string reason;
};
using Effect = std::variant<Dial, Post, Close, Send, Persist, PersistKeys, Publish, RunScript, Log, Stop>;

class Alarm;

class Io {
 public:
  Io(Now now, std::uint64_t seed) : now_(now), random_(seed) {}

  // For whoever drives the sentinel.
  void advance(Now now);
  void note_backlog(Micros age);  // Inputs that came so long ago have yet to be delivered.
  void deliver(LinkId link, const Arrival& arrival);
  void synced(std::uint64_t sequence);  // That record and all before it.
  void keys_synced(const Status& outcome) { std::exchange(keys_syncing_, nullptr)(outcome); }
  void ring();  // Runs the alarms that are due.
  void set_slowest_sync(Millis slowest) { slowest_sync_ = slowest; }
  std::optional<Instant> next_alarm() const;
  std::vector<Effect> take_effects() { return std::exchange(effects_, {}); }
  LinkId new_link() { return last_link_ = successor(last_link_); }

  // For the sentinel's parts.
  Instant now() const { return now_.monotonic; }
  UnixMillis wall() const { return now_.wall; }
  Millis since(Instant then) const { return std::chrono::duration_cast<Millis>(now() - then); }
  // When this process last came back from a stall or a backlog. Silence before then says nothing about the others.
  Instant awake_since() const { return awake_since_; }
  Random& random() { return random_; }
  void emit(Effect effect);
  void persist(JournalRecord record, std::function<void()> then = {});
  void persist_keys(std::vector<KeyRecord> records, std::function<void(const Status&)> then);
  std::size_t unsynced() const { return syncing_.size(); }
  Millis slowest_sync() const { return slowest_sync_; }  // How long the disk has lately kept votes waiting.
  void inform(std::string text) { emit(Log{log::Level::kInfo, std::move(text)}); }
  void warn(std::string text) { emit(Log{log::Level::kWarning, std::move(text)}); }

 private:
  friend class Alarm;
  friend class Channel;
  using Receiver = std::function<void(const Arrival&)>;

  Now now_;
  Instant awake_since_ = now_.monotonic;
  Random random_;
  std::vector<Effect> effects_;
  std::multimap<Instant, Alarm*> alarms_;
  std::unordered_map<LinkId, std::shared_ptr<Receiver>> receivers_;
  std::map<std::uint64_t, std::function<void()>> syncing_;
  std::function<void(const Status&)> keys_syncing_;
  LinkId last_link_{};
  std::uint64_t last_record_ = 0;
  Millis slowest_sync_{};
};

// Periodic work keeps to a common grid, so that one wake-up serves much of it.
inline Instant next_beat(Instant now, Micros period) { return now + period - now.time_since_epoch() % period; }

// Calls its one callback when due, unless it has been set again, cancelled or destroyed.
class Alarm {
 public:
  Alarm(Io& io, std::function<void()> callback) : io_(io), callback_(std::move(callback)) {}
  Alarm(const Alarm&) = delete;
  ~Alarm() { cancel(); }

  void at(Instant deadline);
  void after(Micros delay) { at(io_.now() + delay); }
  void on_next_beat(Micros period) { at(next_beat(io_.now(), period)); }
  void no_later_than(Instant deadline);
  void soon() { no_later_than(io_.now()); }  // After the inputs that are ready now.
  void cancel();
  bool pending() const { return place_.has_value(); }

 private:
  friend class Io;
  Io& io_;
  std::function<void()> callback_;
  std::optional<std::multimap<Instant, Alarm*>::iterator> place_;
};

// Owns one link at a time. It may be closed, reused or destroyed from inside its receiver.
class Channel {
 public:
  Channel(Io& io, Io::Receiver receiver) : io_(io), receiver_(std::make_shared<Io::Receiver>(std::move(receiver))) {}
  Channel(const Channel&) = delete;
  ~Channel() { close(); }

  void dial(Dial::Kind kind, const net::Address& address);
  void post(std::string url, std::string body, bool streamed, std::string authorization, Millis timeout = kPostTimeout);
  void adopt(LinkId link);
  void close();
  bool in_use() const { return io_.receivers_.contains(link_); }

  void send(control::Message message);
  void send(Send::Payload payload);

 private:
  Io& io_;
  std::shared_ptr<Io::Receiver> receiver_;
  LinkId link_{};
};

// The control message of that type, if that is what arrived.
template <typename Wanted>
const Wanted* message_in(const Arrival& arrival) {
  const auto* message = std::get_if<ControlPtr>(&arrival);
  return message == nullptr ? nullptr : std::get_if<Wanted>(message->get());
}

}  // namespace redoubt::sentinel
