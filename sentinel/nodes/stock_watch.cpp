#include "sentinel/nodes/stock_watch.h"

#include "common/base/split.h"
#include "common/base/text.h"
#include "sentinel/options/options.h"

namespace redoubt::sentinel {
namespace {

// Redis's manual gives Sentinel's user only the first, and a server may have only the second.
constexpr const char* kSpellings[] = {"SLAVEOF", "REPLICAOF"};
constexpr Seconds kRecheckRightsAfter{1};
// In multiples of down_after, as in stock Sentinel.
constexpr int kLongestAbsence = 10;

using Fields = std::map<std::string_view, std::string_view>;

Fields split_fields(std::string_view text, char between, char within) {
  Fields fields;
  while (!text.empty()) {
    std::string_view item = text.substr(0, text.find(between));
    text.remove_prefix(std::min(text.size(), item.size() + 1));
    if (item.ends_with('\r')) item.remove_suffix(1);
    const std::size_t split = item.find(within);
    if (split != std::string_view::npos) fields[item.substr(0, split)] = item.substr(split + 1);
  }
  return fields;
}

}  // namespace

StockInfo parse_info(std::string_view text) {
  Fields fields = split_fields(text, '\n', ':');
  const bool is_primary = fields["role"] == "master";
  StockInfo info{
      .run = {std::string(fields["run_id"])},
      .is_primary = is_primary,
      .loading = fields["loading"] == "1",
      .link_up = fields["master_link_status"] == "up",
      .syncing = fields["master_sync_in_progress"] == "1",
      .read_only = fields["slave_read_only"] == "1",
      .announced = fields["replica_announced"] != "0",
      .priority = static_cast<int>(std::clamp<std::int64_t>(
          parse_integer(fields["slave_priority"]).value_or(kDefaultPriority), 0, std::numeric_limits<int>::max())),
      .source = net::address_from(fields["master_host"], fields["master_port"]).value_or(net::Address()),
      .history = std::string(fields["master_replid"]),
      .offset = static_cast<ReplOffset>(
          parse_integer(fields[is_primary ? "master_repl_offset" : "slave_repl_offset"]).value_or(0))};
  const std::int64_t down = info.link_up ? 0 : parse_integer(fields["master_link_down_since_seconds"]).value_or(-1);
  if (down >= 0) info.link_down_for = Seconds(down);
  for (const auto& [name, value] : fields) {
    if (!name.starts_with("slave") || !parse_integer(name.substr(5))) continue;
    Fields replica = split_fields(value, ',', '=');
    const net::Address address = net::address_from(replica["ip"], replica["port"]).value_or(net::Address());
    if (address.port == 0) continue;
    info.replicas.push_back(address);
    if (replica["state"] != "online") continue;
    ++info.replicas_online;
    info.silences[address] = Seconds(parse_integer(replica["lag"]).value_or(0));
  }
  return info;
}

void StockWatch::follow(const Group& group, const Node& node) {
  const Login before = std::exchange(login_, *group.stock);
  const bool new_login = is_open() && before != login_ && keyring_->reveal(before) != keyring_->reveal(login_);
  if (std::exchange(epoch_, group.epoch) != group.epoch) {
    trail_ = {};
    silences_.clear();
    must_reach_ = {};
  }
  primary_run_ = group.primary.run;
  down_after_ = group.settings.down_after;
  group_size_ = group.nodes.size();
  NodeWatch::follow(group, node);
  if (new_login) redial();
}

void StockWatch::command(std::vector<std::string> words, OnReply on_reply) {
  if (!is_open()) return;
  waiting_.push_back(std::move(on_reply));
  channel_.send(std::move(words));
}

void StockWatch::refresh() {
  if (is_open() && !std::exchange(refreshing_, true)) ask_info(0);
}

void StockWatch::set_source(const std::optional<net::Address>& source, std::function<void(const std::string&)> done) {
  const char* verb = kSpellings[spelling_];
  command({verb, source ? source->host : "NO", source ? std::to_string(source->port) : "ONE"},
          [this, verb, done = std::move(done)](const resp::Value& reply) {
            if (!reply.is_error()) return done("");
            const std::string refusal =
                fmt::format("{} refused {}: {}", to_string(node().address), verb, escape_controls(reply.text));
            io_.warn(refusal);
            done(refusal);
          });
}

void StockWatch::close_clients() {
  command({"CLIENT", "KILL", "TYPE", "normal"});
  command({"CLIENT", "KILL", "TYPE", "pubsub"});
}

void StockWatch::unpause() {
  command({"CLIENT", "UNPAUSE"}, [this](const resp::Value& reply) {
    if (!reply.is_error()) return;
    io_.warn(fmt::format("{} refused CLIENT UNPAUSE, so a pause there lasts its full time: {}",
                         to_string(node().address), escape_controls(reply.text)));
  });
}

void StockWatch::on_open(const control::Identity&) {
  waiting_.clear();
  refreshing_ = false;
  const Login login = keyring_->reveal(login_);
  if (login.password.empty()) return;
  std::vector<std::string> words{"AUTH", login.password};
  if (!login.user.empty()) words.insert(words.begin() + 1, login.user);
  command(std::move(words));
}

void StockWatch::on_arrival(const Arrival& arrival) {
  const auto* reply = std::get_if<resp::Value>(&arrival);
  if (reply == nullptr || waiting_.empty()) return;
  const OnReply on_reply = std::move(waiting_.front());
  waiting_.pop_front();
  if (on_reply) on_reply(*reply);
}

void StockWatch::send_ping(std::uint64_t sequence) {
  // A probe comes with each new link, and before each choice of a primary.
  const bool due = !answered() || (!refusal_.empty() && io_.since(rights_checked_at_) >= kRecheckRightsAfter);
  due ? check_rights(0, [this, sequence] { ask_info(sequence); }) : ask_info(sequence);
}

// A server checks rights before arguments, so an order with no valid port tells, and changes nothing.
void StockWatch::check_rights(std::size_t spelling, std::function<void()> then) {
  rights_checked_at_ = io_.now();
  command({kSpellings[spelling], "NO", "PORT"}, [this, spelling, then = std::move(then)](const resp::Value& reply) {
    const bool refused = reply.text.starts_with("NOPERM") || reply.text.starts_with("ERR unknown command");
    if (refused && spelling + 1 < std::size(kSpellings)) return check_rights(spelling + 1, then);
    spelling_ = refused ? 0 : spelling;
    note_refusal(refused ? fmt::format("{} refuses both SLAVEOF and REPLICAOF to the sentinels' user ({})",
                                       to_string(node().address), escape_controls(trim(reply.text)))
                         : "");
    then();
  });
}

void StockWatch::note_refusal(std::string refusal) {
  if (!refusal.empty() && refusal != refusal_) io_.warn(refusal + ", so it cannot change its role");
  refusal_ = std::move(refusal);
}

void StockWatch::ask_info(std::uint64_t sequence) {
  command({"INFO", "server", "persistence", "replication"},
          [this, sequence](const resp::Value& reply) { on_info(sequence, reply); });
}

// A replica that is frozen or cut off calls its link up until repl-timeout, so its own word is not enough.
bool StockWatch::has_lost_touch() {
  const Millis limit = kLongestAbsence * down_after_;
  const Millis outage = primary_->suspicion() ? io_.since(primary_->suspected_at()) : Millis(0);
  // Servers count in whole seconds.
  if (!info_.link_down_for || *info_.link_down_for > limit + outage + Seconds(1)) return true;
  const OffsetHistory& trail = primary_->trail_;
  if (trail.empty()) return false;
  const auto silence = primary_->silences_.find(resolved().value_or(node().address));
  const bool was_silent = silence != primary_->silences_.end() && silence->second > limit + Seconds(1);
  if (was_silent || trail.newest().at - heard_at() > limit) must_reach_ = trail.newest().offset;
  return info_.offset < std::max(must_reach_, trail.settled());
}

void StockWatch::on_info(std::uint64_t sequence, const resp::Value& reply) {
  refreshing_ = false;
  if (reply.is_error()) {
    if (std::exchange(trouble_, reply.text) != reply.text) {
      io_.warn(fmt::format("{} answers INFO with: {}", to_string(node().address), reply.text));
    }
    if (sequence != 0) forget_ping(sequence);
    return;
  }
  info_ = parse_info(reply.text);
  const bool current = primary_ == this || (primary_ != nullptr && replicates(*primary_));
  if (primary_ == this && info_.is_primary && info_.run == primary_run_) {
    trail_.add({io_.now(), info_.offset}, kLongestAbsence * down_after_);
    silences_ = info_.silences;
  }
  stale_ = current && primary_ != this && has_lost_touch();
  // Once it has joined a primary that restarted, it has nothing that the primary lacks.
  const bool rejoined = current && info_.link_up && primary_->reachable() && primary_->suspicion() &&
                        info_.history == primary_->info_.history;
  const bool follows = !info_.is_primary && current && !stale_ && info_.priority != 0 && !rejoined && refusal_.empty();
  hear({.ping = sequence,
        .node = node().id,
        .run = info_.run,
        .epoch = current ? epoch_ : Epoch{},
        .role = info_.is_primary ? control::NodeRole::kPrimary : control::NodeRole::kReplica,
        .position = {current ? epoch_ : Epoch{}, info_.offset},
        .loading = info_.loading,
        .has_copy = primary_ == this || follows,
        .link_up = current && info_.link_up,
        .followed = follows,
        .confirmed = info_.is_primary && info_.replicas_online + 1 >= group_size_});
}

bool StockWatch::replicates(const StockWatch& other) const {
  if (info_.is_primary) return false;
  if (info_.source == other.node().address || info_.source == other.resolved()) return true;
  // It may know the other by another name.
  return info_.source.port == other.node().address.port && info_.history == other.info_.history;
}

}  // namespace redoubt::sentinel
