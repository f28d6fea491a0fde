#include "tests/sim/sentinel_host.h"

#include <deque>

namespace redoubt::sim {
namespace {

using sentinel::LinkId;

class SentinelProcess final : public Process {
 public:
  explicit SentinelProcess(SentinelHost& host)
      : host_(host),
        world_(host.around.world),
        io_(now(), world_.random()),
        sentinel_(io_,
                  {.id = host.id,
                   .run = {world_.new_id("r")},
                   .address = host.address,
                   .peers = host.peers,
                   .move_stall_timeout = Seconds(2),
                   .move_hold_timeout = Millis(500)},
                  host.saved) {
    sentinel_.on_state = [this](const sentinel::State&) { host_.around.oracle.on_chosen(sentinel_.store().state()); };
  }

  // Any number of the records that were not yet synced may have reached the disk.
  ~SentinelProcess() override {
    for (std::size_t kept = world_.random.below(unsynced_.size() + 1); kept > 0; --kept) {
      if (!write_record()) return;
    }
  }

  control::Identity identity() const override { return sentinel_.identity(); }
  sentinel::Sentinel& core() { return sentinel_; }

  void accept(Socket socket, Purpose, const control::Identity& peer) override {
    const LinkId link = io_.new_link();
    socket.listen(receiver(link, {}));
    sockets_[link] = std::move(socket);
    sentinel_.accept(link, peer);
  }

  void before_input() override { io_.advance(now()); }

  void after_input() override {
    for (const sentinel::Effect& effect : io_.take_effects()) std::visit([this](auto& each) { perform(each); }, effect);
    const std::optional<Instant> due = io_.next_alarm();
    if (!due || *due >= ring_due_) return;
    ring_due_ = *due;
    world_.after(host_, *due - io_.now(), [this, due = *due] {
      if (ring_due_ == due) ring_due_ = Instant::max();
      io_.ring();
    });
  }

 private:
  sentinel::Now now() const {
    const auto elapsed = std::chrono::duration_cast<Millis>(world_.now().time_since_epoch());
    return {world_.clock_of(host_), unix_millis(1'700'000'000'000) + elapsed + host_.wall_skew};
  }

  Receiver receiver(LinkId link, const net::Address& remote) {
    return [this, link, remote](const Packet& packet) {
      if (const auto* peer = std::get_if<Answered>(&packet)) return io_.deliver(link, sentinel::Opened{**peer, remote});
      if (const auto* message = std::get_if<sentinel::ControlPtr>(&packet)) return io_.deliver(link, *message);
      if (const auto* message = std::get_if<sentinel::PeerPtr>(&packet)) return io_.deliver(link, *message);
      sockets_.erase(link);
      io_.deliver(link, net::Disconnect{std::get<Closed>(packet), "closed"});
    };
  }

  void perform(const sentinel::Dial& dial) {
    sockets_[dial.link] =
        host_.around.network.dial(host_, dial.address, Purpose::kControl, receiver(dial.link, dial.address));
  }

  void perform(const sentinel::Close& close) { sockets_.erase(close.link); }

  void perform(const sentinel::Send& send) {
    const auto found = sockets_.find(send.link);
    if (found == sockets_.end()) return;
    const auto* message = std::get_if<sentinel::ControlPtr>(&send.payload);
    found->second.send(message != nullptr ? Packet(*message) : Packet(std::get<sentinel::PeerPtr>(send.payload)));
  }

  void perform(const sentinel::Persist& persist) {
    unsynced_.push_back(persist);
    if (persist.record->value) world_.on_delicate_step(host_);
    disk_busy_until_ = std::max({disk_busy_until_, host_.disk_stalled_until, world_.now() + world_.up_to(Millis(2))});
    world_.after(host_, disk_busy_until_ - world_.now(), [this, sequence = persist.sequence] {
      if (!write_record()) throw Violation("a sentinel's journal cannot be replayed");
      io_.synced(sequence);
    });
  }

  void perform(const sentinel::Publish& event) { world_.trace("{} {}", event.channel, event.payload); }
  void perform(const sentinel::Log& entry) { world_.trace("log: {}", entry.text); }
  void perform(const auto&) { throw Violation("a sentinel asked for a script or for etcd, and neither is configured"); }

  bool write_record() {
    const sentinel::Persist persist = std::move(unsynced_.front());
    unsynced_.pop_front();
    return host_.saved.replay(*persist.record).ok();
  }

  SentinelHost& host_;
  World& world_;
  sentinel::Io io_;
  sentinel::Sentinel sentinel_;
  std::map<LinkId, Socket> sockets_;
  std::deque<sentinel::Persist> unsynced_;
  Instant disk_busy_until_{};
  Instant ring_due_ = Instant::max();
};

}  // namespace

std::unique_ptr<Process> SentinelHost::boot() {
  if (id.empty()) id = {around.world.new_id(address.host)};
  if (around.world.sabotaged(Sabotage::kSentinelsForgetVotes)) {
    saved = earlier.value_or(saved);
    if (!saved.chosen.blank()) earlier = saved;
  }
  return std::make_unique<SentinelProcess>(*this);
}

void SentinelHost::wipe_disk() {
  id = {};
  saved = {};
  earlier.reset();
}

sentinel::Sentinel& SentinelHost::sentinel() const { return static_cast<SentinelProcess&>(*process).core(); }

}  // namespace redoubt::sim
