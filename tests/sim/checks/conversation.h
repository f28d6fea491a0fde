// One connection to a proxy, and whether each reply is one that a single server could have given it.
// - Its lists go to the Oracle. Of its own tokens, each holds exactly those that it wrote before, in their order.
// - An error must say that the request has not run, and may come only after the request timeout.
// - The proxy may close it only if the proxy has stopped, a request is past the timeout, or a loss covers its session.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/resp/value.h"
#include "tests/sim/checks/proxy_ledger.h"

namespace redoubt::sim {

class Conversation {
 public:
  using Request = std::vector<std::string>;

  // Takes a key and a token, and returns the list.
  static constexpr const char* kScript = "redis.call('APPEND', KEYS[1], ARGV[1]) return redis.call('GET', KEYS[1])";

  Conversation(World& world, Oracle& oracle, ProxyLedger& ledger, const ProxyHost& proxy, std::size_t number,
               std::uint16_t port);

  const std::string& name() const { return name_; }
  std::string next_token();
  bool is_short_of_tokens() const;
  bool has_lost_its_proxy() const { return proxy_.serving() != daemon_; }
  std::size_t unanswered() const { return pending_.size(); }
  std::string describe_wait() const;
  bool wrote_since(Instant then) const { return last_write_ > then; }

  void on_request(Request request);
  void on_reply(const resp::Value& reply);
  void on_close();

 private:
  struct Sent {
    Request words;
    Moment called{};
    Instant at;
    Instant by_proxys_clock;
  };
  struct Watch {
    bool is_held = false;
    std::optional<std::string> seen;
  };

  void fail(const Sent& sent, std::string_view complaint);
  bool is_overdue(const Sent& sent) const;
  void take_error(const Sent& sent, const std::string& text);
  void take_exec(const Sent& sent, const resp::Value& reply);
  void take(const Sent& sent, const resp::Value& reply);
  void note_not_run(const Sent& sent);
  std::vector<std::string> cells_written_by(const Sent& sent) const;

  void take_append(const Sent& sent, std::int64_t length);
  void take_value(const Sent& sent, const std::string& name, const resp::Value& value);
  void take_list(const Sent& sent, std::size_t key, const std::string& written, const std::string& list);
  void take_cell_command(const Sent& sent, const resp::Value& reply);
  void take_pop(const Sent& sent, const resp::Value& reply);
  void take_queue(const Sent& sent, const resp::Value& reply);
  void take_census(const Sent& sent, const resp::Value& reply);

  World& world_;
  Oracle& oracle_;
  ProxyLedger& ledger_;
  const ProxyHost& proxy_;
  const proxy::Daemon* const daemon_;
  const std::string name_;  // Two characters, with which its tokens begin.
  const std::uint16_t port_;
  std::size_t tokens_ = 0;

  std::deque<Sent> pending_;
  std::optional<std::vector<Sent>> transaction_;
  std::optional<Watch> watch_;
  std::array<std::string, kKeys> written_;
  std::map<std::string, std::map<std::string, std::string>> cells_;  // By database.
  std::string database_ = "0";
  bool speaks_resp3_ = false;
  bool must_be_closed_ = false;  // A request that later ones depend on has timed out.
  bool may_be_closed_ = false;
  Moment last_timeout_{};
  Instant last_write_;
};

}  // namespace redoubt::sim
