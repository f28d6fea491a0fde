#include "cli/demo/failover_show.h"

#include <algorithm>
#include <csignal>
#include <set>

#include "common/os/blocking_client.h"

namespace redoubt::cli {

namespace {

constexpr Seconds kPatience{5};
constexpr Seconds kWritingTime{1};  // Before the kill, and again after the failover.
constexpr Seconds kLongestShow{60};
constexpr std::string_view kKey = "demo:writes";

class SentinelClient {
 public:
  SentinelClient(const LocalFleet& fleet, os::BlockingClient sentinel, std::string group)
      : fleet_(fleet), sentinel_(std::move(sentinel)), group_(std::move(group)) {}

  // After any failure, the next call asks the sentinel again.
  Result<resp::Value> call(std::initializer_list<std::string_view> request) {
    if (!primary_) {
      const resp::Value where = TRY(sentinel_.call({"SENTINEL", "GET-MASTER-ADDR-BY-NAME", group_}));
      if (where.items.size() != 2) return error("the sentinel names no primary");
      address_ = TRY(net::parse_address(where.items[0].text + ":" + where.items[1].text));
      primary_.emplace(TRY(fleet_.dial(address_, kPatience)));
    }
    Result<resp::Value> reply = primary_->call(request);
    if (!reply) primary_.reset();
    return reply;
  }

  const net::Address& primary() const { return address_; }

 private:
  const LocalFleet& fleet_;
  os::BlockingClient sentinel_;
  std::string group_;
  net::Address address_;
  std::optional<os::BlockingClient> primary_;
};

}  // namespace

Result<FailoverResult> write_through_failover(LocalFleet& fleet, const std::string& group) {
  std::signal(SIGPIPE, SIG_IGN);
  SentinelClient client(fleet, TRY(fleet.dial(fleet.sentinels().front(), kPatience)), group);
  FailoverResult result;
  std::set<std::string> acknowledged;
  const Instant began = monotonic_now();
  std::optional<Instant> last_write;
  std::optional<Instant> resumed;
  bool killed = false;
  for (std::int64_t sequence = 0; !resumed || monotonic_now() - *resumed < kWritingTime; ++sequence) {
    if (interrupted() || monotonic_now() - began > kLongestShow) return error("the failover was not seen to its end");
    const std::string member = std::to_string(sequence);
    if (!client.call({"SADD", kKey, member})) {
      interrupted(Millis(1));
      continue;
    }
    const Instant now = monotonic_now();
    acknowledged.insert(member);
    result.longest_gap = std::max(result.longest_gap, now - last_write.value_or(now));
    last_write = now;
    if (killed && !resumed) resumed = now;
    if (!killed && now - began > kWritingTime) {
      result.old_primary = client.primary();
      fleet.kill_node(result.old_primary);
      killed = true;
    }
  }
  result.acknowledged = std::ssize(acknowledged);
  const resp::Value members = TRY(client.call({"SMEMBERS", kKey}));
  for (const resp::Value& member : members.items) acknowledged.erase(member.text);
  result.lost = std::ssize(acknowledged);
  result.new_primary = client.primary();
  return result;
}

}  // namespace redoubt::cli
