#include "server/fleet/membership/announcer.h"

#include <algorithm>

#include "common/base/log.h"

namespace redoubt::server {
namespace {

constexpr Seconds kAnnouncePeriod{1};
constexpr Seconds kSentinelSilence{5};
constexpr Millis kFirstDialPause{100};
constexpr Millis kLongestDialPause{2000};

}  // namespace

Announcer::Announcer(net::EventLoop& loop, Plan plan, control::Credentials credentials, Handlers handlers)
    : loop_(loop), plan_(std::move(plan)), credentials_(std::move(credentials)), handlers_(std::move(handlers)) {
  pings_.every(kAnnouncePeriod, [this] {
    for (auto& [address, line] : lines_) {
      if (!line.link || !line.link->is_open()) continue;
      loop_.now() - line.heard_at > kSentinelSilence ? lose(address, "it does not answer")
                                                     : line.link->send(control::Ping{});
    }
    review();
  });
  review();
}

void Announcer::follow(control::Credentials credentials, bool is_listed) {
  credentials_ = std::move(credentials);
  is_listed_ = is_listed;
  if (is_listed) {
    is_refused_ = false;
    on_watched();
  }
  review();
}

void Announcer::on_status_changed() {
  for (auto& [address, line] : lines_) announce(line);
}

void Announcer::hear_voters(const topology::FleetId& fleet, const control::Observation& observation) {
  if (observation.sentinels.empty()) return;
  const topology::Version version =
      std::ranges::max(observation.sentinels, {}, &control::ObservedSentinel::version).version;
  if (fleet == voters_as_of_.fleet && version < voters_as_of_.version) return;
  voters_as_of_ = {fleet, version};
  std::vector<net::Address> voters;
  for (const control::ObservedSentinel& voter : observation.sentinels) voters.push_back(voter.address);
  plan_.sentinels->note_voters(std::move(voters));
  reviews_.after(Micros(0), [this] { review(); });
}

void Announcer::review() {
  const Instant now = loop_.now();
  if (is_refused_ || (is_listed_ && now - watched_at_ < kSentinelSilence)) {
    answered_at_ = now;
    return lines_.clear();
  }
  const std::vector<net::Address> sentinels = plan_.sentinels->all();
  std::erase_if(lines_, [&](const auto& entry) { return std::ranges::count(sentinels, entry.first) == 0; });
  std::optional<Instant> next;
  for (const net::Address& address : sentinels) {
    Line& line = lines_[address];
    if (!line.link && line.dial_at <= now) dial(address, line);
    if (!line.link) next = std::min(line.dial_at, next.value_or(line.dial_at));
  }
  if (next) reviews_.at(*next, [this] { review(); });
}

void Announcer::dial(const net::Address& address, Line& line) {
  const auto on_open = [this, address, &line] {
    if (line.link->peer().program != control::Program::kSentinel) return lose(address, "it is not a sentinel");
    line.heard_at = loop_.now();
    announce(line);
  };
  line.link =
      control::Link::dial(loop_, address, credentials_,
                          {.on_open = on_open,
                           .on_message = [this, &line](control::Message message) { receive(line, std::move(message)); },
                           .on_close = [this, address](const net::Disconnect& why) { lose(address, why.message); }});
}

void Announcer::announce(Line& line) const {
  if (line.link && line.link->is_open()) line.link->send(control::Announce{plan_.address, handlers_.status()});
}

void Announcer::receive(Line& line, control::Message message) {
  line.heard_at = answered_at_ = loop_.now();
  line.pause = {};
  if (std::exchange(complained_, false)) log::info("A sentinel has heard this node announce itself");
  if (const auto* observation = std::get_if<control::Observation>(&message)) {
    hear_voters(line.link->peer().fleet, *observation);
  } else if (auto* update = std::get_if<control::ViewUpdate>(&message)) {
    handlers_.on_view(std::move(update->view));
  } else if (const auto* outcome = std::get_if<control::Outcome>(&message); outcome != nullptr && outcome->refusal) {
    if (is_listed_) return;
    log::error("The sentinels refuse this node: {}", outcome->refusal->reason);
    is_refused_ = true;
    review();
  }
}

// Sentinels come and go, so it is news only that none of them listens.
void Announcer::lose(const net::Address& address, const std::string& why) {
  if (loop_.now() - answered_at_ > kSentinelSilence && !std::exchange(complained_, true)) {
    log::warn("No sentinel hears this node announce itself. At {}: {}", to_string(address), why);
  }
  Line& line = lines_.at(address);
  line.link.reset();
  line.pause = std::clamp(2 * line.pause, kFirstDialPause, kLongestDialPause);
  line.dial_at = loop_.now() + line.pause;
  reviews_.after(Micros(0), [this] { review(); });
}

}  // namespace redoubt::server
