#include "proxy/fleet/group_link.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/base/text.h"

namespace redoubt::proxy {
namespace {

constexpr Millis kBeat{1000};
// A node that is busy still has its machine take what is sent. One that is cut off does not.
constexpr int kBeatsIfUndelivered = 3;
constexpr int kBeatsIfSilent = 15;
constexpr int kMostPatience = 16;
constexpr Seconds kCalmAfter{300};
constexpr Millis kWelcomePatience{5000};
constexpr std::size_t kLongestWelcome = 1 << 20;
constexpr Millis kTryOthersAfter{1000};

}  // namespace

GroupLink::GroupLink(const Services& services, std::uint64_t serial, tunnel::GroupRoute route,
                     std::optional<net::Address> replica)
    : services_(services),
      serial_(serial),
      route_(std::move(route)),
      replica_(std::move(replica)),
      timer_(services.loop),
      since_(services.loop.now()) {
  dial();
}

void GroupLink::follow(tunnel::GroupRoute route) {
  const bool has_moved = route.epoch != route_.epoch || route.primary != route_.primary;
  route_ = std::move(route);
  if (!has_moved || (is_up() && epoch_ >= route_.epoch)) return;
  if (is_up()) fail("the group has another primary");
  since_ = services_.loop.now();
  attempts_ = 0;
  dial();
}

std::unique_ptr<tunnel::Channel> GroupLink::open(const tunnel::ChannelDetails& details) {
  return channels_->open(encode(details));
}

// The group may have failed over while no sentinel could tell the proxy.
const net::Address& GroupLink::next_address() {
  if (replica_) return *replica_;
  const bool is_overdue = services_.loop.now() - since_ > kTryOthersAfter;
  if (++attempts_ % 2 != 0 || !is_overdue || route_.replicas.empty()) return route_.primary;
  return route_.replicas[attempts_ / 2 % route_.replicas.size()].address;
}

void GroupLink::dial() {
  address_ = next_address();
  dialled_ = services_.loop.dial(
      address_,
      {.on_data = [this] { read_welcome(); }, .on_close = [this](const net::Disconnect& end) { fail(end.message); }},
      services_.tls);
  dialled_->write(resp::encode_request({"REDOUBT", "PROXY", tunnel::kVersion, services_.label}));
  // TCP would wait a second before it sent a lost attempt again.
  await_welcome(std::clamp(std::chrono::floor<Millis>(services_.loop.now() - since_) / 2, Millis(250), Millis(1000)));
}

void GroupLink::await_welcome(Millis patience) {
  timer_.after(patience, [this, patience] {
    if (dialled_->is_connecting() || patience == kWelcomePatience) return fail("it does not answer");
    await_welcome(kWelcomePatience);
  });
}

void GroupLink::read_welcome() {
  const Result<std::optional<resp::Value>> reply = resp::take_value(dialled_->input());
  if (!reply || dialled_->input().size() > kLongestWelcome) return fail("it is no Redoubt node");
  if (!*reply) return;
  Result<tunnel::Welcome> welcome = tunnel::read_welcome(**reply);
  if (!welcome) {
    const std::string& refusal = welcome.error().message;
    const bool is_old = refusal.starts_with("ERR unknown");
    return fail(is_old ? "it is too old to serve a proxy" : escape_controls(refusal.substr(0, 300)));
  }
  if (const Status suits = check(*welcome); !suits) return fail(suits.error().message);

  epoch_ = welcome->epoch;
  last_loss_ = welcome->last_loss;
  channels_ = std::make_unique<tunnel::Multiplexer>(
      services_.loop, std::move(dialled_),
      tunnel::Multiplexer::Handlers{.on_notice =
                                        [this](std::string_view notice) {
                                          if (!replica_ && !is_retired)
                                            services_.on_needs_login(notice == tunnel::kLoginNeeded);
                                        },
                                    .on_close = [this](const net::Disconnect& end) { fail(end.message); }});
  since_ = services_.loop.now();
  bytes_heard_ = attempts_ = 0;
  silent_beats_ = 0;
  timer_.every(kBeat, [this] { beat(); });
  log::info("linked to {} {} of group {}, in epoch {}", replica_ ? "replica" : "primary", to_string(address_),
            quote(route_.name), epoch_);
  if (!replica_ && !is_retired) services_.on_welcome(welcome.take());
  services_.on_change();
}

Status GroupLink::check(const tunnel::Welcome& welcome) const {
  if (welcome.group_id != route_.id) return error("it belongs to another group");
  if (welcome.epoch < route_.epoch) return error("it has not heard of epoch {}", route_.epoch);
  if (welcome.is_primary == replica_.has_value()) return error("it is {}", replica_ ? "the primary" : "a replica");
  return {};
}

// Silence is counted in beats, so that the proxy's own stalls do not count.
void GroupLink::beat() {
  const std::uint64_t heard = channels_->bytes_received();
  silent_beats_ = std::exchange(bytes_heard_, heard) == heard ? silent_beats_ + 1 : 0;
  if (silent_beats_ == 0 && services_.loop.now() - since_ > kCalmAfter) patience_ = 1;
  if (silent_beats_ <= patience_ * (channels_->link().undelivered() > 0 ? kBeatsIfUndelivered : kBeatsIfSilent)) {
    return channels_->notify({});
  }
  patience_ = std::min(2 * patience_, kMostPatience);
  fail(fmt::format("it has been silent for {} s", silent_beats_));
}

void GroupLink::fail(std::string_view cause) {
  const Instant now = services_.loop.now();
  const bool was_up = is_up();
  const std::string trouble = fmt::format("{}: {}", to_string(address_), cause);
  const bool is_named = was_up || address_ == replica_.value_or(route_.primary);
  if (is_named && std::exchange(trouble_, trouble) != trouble) {
    log::warn("no link to group {} at {}", quote(route_.name), trouble);
  }
  dialled_.reset();
  channels_.reset();
  if (was_up) since_ = now;
  timer_.after(std::clamp<Micros>((now - since_) / 8, Millis(1), Millis(250)), [this] { dial(); });
  if (was_up) services_.on_change();
}

}  // namespace redoubt::proxy
