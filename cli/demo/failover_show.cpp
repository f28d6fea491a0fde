#include "cli/demo/failover_show.h"

#include <algorithm>
#include <csignal>
#include <functional>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "common/os/blocking_client.h"

namespace redoubt::cli {

namespace {

constexpr Seconds kPatience{40};    // Longer than a request waits in the proxy.
constexpr Seconds kWritingTime{1};  // Before the kill, and again after the failover.
constexpr Seconds kLongestShow{60};
constexpr int kBatchSize = 10;
constexpr std::string_view kKey = "demo:writes";

class ListWriter {
 public:
  ListWriter(const LocalFleet& fleet, os::BlockingClient connection)
      : fleet_(fleet), connection_(std::move(connection)) {}

  // Sends a pipeline of writes, calls `meanwhile`, and reads the replies. Fails only if it cannot connect again.
  Status write_batch(const std::function<void()>& meanwhile = [] {}) {
    std::string requests;
    const std::int64_t first = std::exchange(next_, next_ + kBatchSize);
    for (std::int64_t number = first; number < next_; ++number) {
      requests += resp::encode_request({"RPUSH", kKey, std::to_string(number)});
    }
    bool is_open = connection_.send_encoded(requests).ok();
    meanwhile();
    for (std::int64_t number = first; number < next_; ++number) {
      const Result<resp::Value> reply = is_open ? connection_.receive() : Error{};
      is_open = reply.ok();
      is_open && !reply->is_error() ? acknowledge(number) : void(++result_.errors);
    }
    if (is_open) return {};
    ++result_.reconnects;
    connection_ = TRY(fleet_.dial(connection_.address(), kPatience));
    return {};
  }

  std::size_t acknowledged() const { return acknowledged_.size(); }

  FailoverResult compare_with(const resp::Value& list) const {
    FailoverResult result = result_;
    std::set<std::string> stored;
    for (const resp::Value& item : list.items) stored.insert(item.text);
    result.acknowledged = std::ssize(acknowledged_);
    result.duplicates = std::ssize(list.items) - std::ssize(stored);
    result.lost = std::ranges::count_if(acknowledged_, [&](const std::string& item) { return !stored.contains(item); });
    return result;
  }

 private:
  void acknowledge(std::int64_t number) {
    const Instant now = monotonic_now();
    acknowledged_.push_back(std::to_string(number));
    result_.longest_gap = std::max(result_.longest_gap, now - last_write_.value_or(now));
    last_write_ = now;
  }

  const LocalFleet& fleet_;
  os::BlockingClient connection_;
  std::int64_t next_ = 0;
  std::vector<std::string> acknowledged_;
  std::optional<Instant> last_write_;
  FailoverResult result_;
};

Result<net::Address> ask_for_primary(const LocalFleet& fleet, const std::string& group) {
  os::BlockingClient sentinel = TRY(fleet.dial(fleet.sentinels().front(), kPatience));
  const resp::Value where = TRY(sentinel.call({"SENTINEL", "GET-MASTER-ADDR-BY-NAME", group}));
  if (where.items.size() != 2) return error("the sentinel names no primary");
  return net::parse_address(where.items[0].text + ":" + where.items[1].text);
}

}  // namespace

Result<FailoverResult> write_through_failover(LocalFleet& fleet, const std::string& group, const net::Address& proxy) {
  std::signal(SIGPIPE, SIG_IGN);
  ListWriter writer(fleet, TRY(fleet.dial(proxy, kPatience)));
  const Instant deadline = monotonic_now() + kLongestShow;
  // Until a write has been acknowledged, and for a while after that.
  const auto write_for_a_while = [&]() -> Status {
    const std::size_t before = writer.acknowledged();
    for (std::optional<Instant> end; !end || monotonic_now() < *end;) {
      if (interrupted() || monotonic_now() > deadline) return error("the failover was not seen to its end");
      TRY(writer.write_batch());
      if (!end && writer.acknowledged() > before) end = monotonic_now() + kWritingTime;
    }
    return {};
  };
  TRY(write_for_a_while());
  const net::Address old_primary = TRY(ask_for_primary(fleet, group));
  TRY(writer.write_batch([&] { fleet.kill_node(old_primary); }));
  net::Address new_primary = old_primary;
  while (new_primary == old_primary) {
    TRY(write_for_a_while());
    new_primary = TRY(ask_for_primary(fleet, group));
  }
  os::BlockingClient reader = TRY(fleet.dial(new_primary, kPatience));
  FailoverResult result = writer.compare_with(TRY(reader.call({"LRANGE", kKey, "0", "-1"})));
  result.old_primary = old_primary;
  result.new_primary = new_primary;
  return result;
}

}  // namespace redoubt::cli
