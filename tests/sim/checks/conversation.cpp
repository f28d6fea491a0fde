#include "tests/sim/checks/conversation.h"

#include <algorithm>
#include <set>

namespace redoubt::sim {
namespace {

constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
constexpr std::size_t kPairs = kLetters.size() * kLetters.size();

std::string two_letters(std::size_t number) {
  REDOUBT_CHECK(number < kPairs);
  return {kLetters[number / kLetters.size()], kLetters[number % kLetters.size()]};
}

bool is_subsequence(std::string_view some, std::string_view all) {
  std::size_t at = 0;
  return std::ranges::all_of(
      tokens_in(some), [&](std::string_view token) { return (at = all.find(token, at)) != std::string_view::npos; });
}

}  // namespace

Conversation::Conversation(World& world, Oracle& oracle, ProxyLedger& ledger, const ProxyHost& proxy,
                           std::size_t number, std::uint16_t port)
    : world_(world),
      oracle_(oracle),
      ledger_(ledger),
      proxy_(proxy),
      daemon_(proxy.serving()),
      name_(two_letters(number)),
      port_(port) {}

std::string Conversation::next_token() { return fmt::format("<{}{}>", name_, two_letters(tokens_++)); }
bool Conversation::is_short_of_tokens() const { return tokens_ > kPairs / 2; }

std::string Conversation::describe_wait() const {
  return fmt::format("client {} of {} has no reply to {}", name_, proxy_.name, fmt::join(pending_.front().words, " "));
}

void Conversation::fail(const Sent& sent, std::string_view complaint) {
  world_.fail(fmt::format("client {} of {}, at {}: {}", name_, proxy_.name, fmt::join(sent.words, " "), complaint));
}

bool Conversation::is_overdue(const Sent& sent) const {
  return proxy_.clock.steady() - sent.by_proxys_clock >= proxy_.configuration.clients.request_timeout;
}

std::vector<std::string> Conversation::cells_written_by(const Sent& sent) const {
  const std::string& command = sent.words[0];
  std::vector<std::string> names;
  if (command != "MSET" && command != "DEL") return names;
  for (std::size_t at = 1; at < sent.words.size(); at += command == "MSET" ? 2 : 1) names.push_back(sent.words[at]);
  return names;
}

void Conversation::on_request(Request request) {
  world_.trace("client {} sends {}", name_, fmt::join(request, " "));
  const Sent& sent = pending_.emplace_back(std::move(request), oracle_.on_call(), world_.now(), proxy_.clock.steady());
  for (const std::string& name : cells_written_by(sent)) ++ledger_.cells[name].writes_under_way;
  if (sent.words[0] == "RPUSH") ledger_.queues[sent.words[1]].items[sent.words[2]];
  if (sent.words[0] == "BLPOP") ++ledger_.queues[sent.words[1]].pops_under_way;
}

void Conversation::on_reply(const resp::Value& reply) {
  if (pending_.empty()) return fail({}, "it got a reply to nothing");
  Sent sent = std::move(pending_.front());
  pending_.pop_front();
  const std::string command = sent.words[0];
  world_.trace("client {} has its reply to {}{}", name_, fmt::join(sent.words, " "),
               reply.is_error() ? ": " + reply.text : "");
  ++oracle_.tally["proxied_replies"];
  if (must_be_closed_) return fail(sent, "it was served after a request that it depends on had failed");
  may_be_closed_ = false;
  if (command == "EXEC") return take_exec(sent, reply);
  if (reply.is_error()) return take_error(sent, reply.text);
  if (!transaction_) return take(sent, reply);
  if (reply.text != "QUEUED") return fail(sent, "it was not queued");
  transaction_->push_back(std::move(sent));
}

void Conversation::on_close() {
  const char* cause = has_lost_its_proxy()                   ? "closed_with_its_proxy"
                      : ledger_.may_have_lost_session(port_) ? "closed_after_a_loss"
                      : must_be_closed_ || may_be_closed_ || (!pending_.empty() && is_overdue(pending_.front()))
                          ? "closed_after_the_timeout"
                          : nullptr;
  world_.trace("client {} is closed", name_);
  if (cause == nullptr) return fail(pending_.empty() ? Sent{} : pending_.front(), "it was closed without cause");
  ++oracle_.tally[cause];
}

void Conversation::take_error(const Sent& sent, const std::string& text) {
  if (!text.starts_with("MASTERDOWN The request has not run")) return fail(sent, "it got " + text);
  // A proxy that has never reached a node refuses all that wait at once.
  if (is_overdue(sent)) {
    last_timeout_ = oracle_.on_call();
  } else if (sent.called > last_timeout_) {
    return fail(sent, "it got an error before the timeout");
  }
  ++oracle_.tally["proxied_timeouts"];
  const std::string& command = sent.words[0];
  must_be_closed_ = command == "MULTI" || command == "SELECT" || command == "HELLO";
  may_be_closed_ = command == "WATCH";
  if (command == "WATCH") watch_ = Watch{};
  note_not_run(sent);
}

void Conversation::note_not_run(const Sent& sent) {
  const Request& words = sent.words;
  for (const std::string& name : cells_written_by(sent)) --ledger_.cells[name].writes_under_way;
  if (words[0] == "APPEND" || words[0] == "EVAL") {
    oracle_.on_refusal(*key_named(words[words.size() - 2]), words.back(), "");
  } else if (words[0] == "BLPOP") {
    --ledger_.queues[words[1]].pops_under_way;
  } else if (words[0] == "RPUSH") {
    ProxyLedger::Item& item = ledger_.queues[words[1]].items[words[2]];
    item.refused = true;
    if (item.popped) fail(sent, "it was refused, and ran");
  }
}

// After a WATCH, the transaction is an APPEND to that key and a GET of it.
void Conversation::take_exec(const Sent& sent, const resp::Value& reply) {
  std::vector<Sent> queued = std::exchange(transaction_, std::nullopt).value_or(std::vector<Sent>());
  const std::optional<Watch> watch = std::exchange(watch_, std::nullopt);
  if (reply.is_error() || reply.is_null()) {
    if (reply.is_error()) take_error(sent, reply.text);
    if (reply.is_null() && !watch) fail(sent, "it had a conflict with nothing watched");
    oracle_.tally["watch_conflicts"] += reply.is_null() ? 1 : 0;
    for (const Sent& each : queued) note_not_run(each);
    return;
  }
  if (reply.items.size() != queued.size()) return fail(sent, "it has the wrong number of replies");
  if (watch && (!watch->is_held || (watch->seen && reply.items[1].text != *watch->seen + queued[0].words[2]))) {
    return fail(sent, "it ran although its WATCH was broken");
  }
  oracle_.tally["watch_successes"] += watch ? 1 : 0;
  for (std::size_t index = 0; index < queued.size(); ++index) {
    queued[index].called = sent.called;
    take(queued[index], reply.items[index]);
  }
}

void Conversation::take(const Sent& sent, const resp::Value& reply) {
  const Request& words = sent.words;
  const std::string& command = words[0];
  if (reply.is_error()) return fail(sent, "it got " + reply.text);
  if (command == "MULTI") {
    transaction_.emplace();
  } else if (command == "WATCH") {
    watch_ = {.is_held = true};
  } else if (command == "SELECT") {
    database_ = words[1];
  } else if (command == "HELLO") {
    speaks_resp3_ = words[1] == "3";
  } else if (command == "APPEND") {
    take_append(sent, reply.integer);
  } else if (command == "EVAL") {
    take_list(sent, *key_named(words[3]), words[4], reply.text);
  } else if (command == "GET") {
    take_value(sent, words[1], reply);
    if (watch_) watch_->seen = reply.text;
  } else if (command == "MGET") {
    if (reply.items.size() != words.size() - 1) return fail(sent, "it has the wrong number of values");
    for (std::size_t at = 1; at < words.size(); ++at) take_value(sent, words[at], reply.items[at - 1]);
  } else if (command == "RPUSH") {
    ledger_.queues[words[1]].items[words[2]].pushed = oracle_.on_call();
  } else if (command == "BLPOP") {
    take_pop(sent, reply);
  } else if (command == "LRANGE") {
    take_queue(sent, reply);
  } else if (command == "KEYS" || command == "DBSIZE") {
    take_census(sent, reply);
  } else {
    take_cell_command(sent, reply);
  }
}

void Conversation::take_append(const Sent& sent, std::int64_t length) {
  const std::size_t key = *key_named(sent.words[1]);
  const std::string& token = sent.words[2];
  const auto suits = [&](std::string_view list) { return std::ssize(list) == length && list.ends_with(token); };
  const ProxyLedger::Served* served = ledger_.find_served(key, sent.at, suits);
  if (served == nullptr) return fail(sent, "no node gave that reply");
  // A primary that was deposed may have made another list of that length.
  const auto is_rival = [&](std::string_view list) { return suits(list) && list != served->list; };
  if (ledger_.find_served(key, sent.at, is_rival) == nullptr) return take_list(sent, key, token, served->list);
  written_[key] += token;
}

void Conversation::take_value(const Sent& sent, const std::string& name, const resp::Value& value) {
  if (const std::optional<std::size_t> key = key_named(name)) return take_list(sent, *key, "", value.text);
  const auto own = cells_[database_].find(name);
  const std::string expected = own == cells_[database_].end() ? "" : own->second;
  if (value.text == expected || ledger_.may_have_lost_data_unnoticed()) return;
  fail(sent, fmt::format("{} is '{}', and its own last write made it '{}'", name, value.text, expected));
}

void Conversation::take_list(const Sent& sent, std::size_t key, const std::string& written, const std::string& list) {
  written_[key] += written;
  std::string own;
  for (const std::string_view token : tokens_in(list)) {
    if (token.substr(1).starts_with(name_)) own += token;
  }
  if (own != written_[key]) {
    for (const std::string_view token : tokens_in(own)) {
      if (own.find(token) != own.rfind(token)) return fail(sent, fmt::format("the write of {} ran twice", token));
      if (written_[key].find(token) != std::string::npos) continue;
      return fail(sent, fmt::format("it sees {}, which it wrote later or was refused", token));
    }
    if (!is_subsequence(own, written_[key])) return fail(sent, "its writes ran out of order");
    if (!ledger_.may_have_lost_data_unnoticed()) return fail(sent, "it does not see a write of its own");
  }

  const ProxyLedger::Served* served =
      ledger_.find_served(key, sent.at, [&](std::string_view each) { return each == list; });
  if (served == nullptr) return fail(sent, "no node gave that reply");
  oracle_.on_proxied_return(key, written, sent.called, list, served->answer);
  if (!list.empty() && !ledger_.list_exists_since[key]) ledger_.list_exists_since[key] = oracle_.on_call();
  if (!written.empty()) last_write_ = sent.at;
}

// MSET, DEL or EXISTS.
void Conversation::take_cell_command(const Sent& sent, const resp::Value& reply) {
  const Request& words = sent.words;
  std::map<std::string, std::string>& own = cells_[database_];
  std::int64_t count = 0;
  for (std::size_t at = 1; at < words.size(); ++at) {
    if (words[0] == "MSET") {
      own[words[at]] = words[at + 1];
      ++at;
    } else {
      count += static_cast<std::int64_t>(words[0] == "DEL" ? own.erase(words[at]) : own.count(words[at]));
    }
  }
  for (const std::string& name : cells_written_by(sent)) {
    ProxyLedger::Cell& cell = ledger_.cells[name];
    cell = {cells_["0"].contains(name), cell.writes_under_way - 1, oracle_.on_call()};
  }
  if (reply.integer == count || ledger_.may_have_lost_data_unnoticed()) return;
  fail(sent, fmt::format("it counts {} keys, and its own writes make that {}", reply.integer, count));
}

void Conversation::take_pop(const Sent& sent, const resp::Value& reply) {
  ProxyLedger::Queue& queue = ledger_.queues[sent.words[1]];
  --queue.pops_under_way;
  if (reply.is_null()) {
    if ((reply.type == resp::Value::Type::kNull) != speaks_resp3_) fail(sent, "its reply is in the wrong protocol");
    return;
  }
  const auto item = reply.items.size() == 2 ? queue.items.find(reply.items[1].text) : queue.items.end();
  if (item == queue.items.end() || item->second.refused) return fail(sent, "it popped what was never pushed");
  if (item->second.popped && !ledger_.may_have_lost_data()) return fail(sent, item->first + " was popped twice");
  item->second.popped = oracle_.on_call();
  ++oracle_.tally["blocking_pops"];
}

void Conversation::take_queue(const Sent& sent, const resp::Value& reply) {
  const ProxyLedger::Queue& queue = ledger_.queues[sent.words[1]];
  std::set<std::string> listed;
  for (const resp::Value& each : reply.items) {
    const auto item = queue.items.find(each.text);
    if (item == queue.items.end() || item->second.refused) return fail(sent, "it lists what was never pushed");
    if (!listed.insert(each.text).second) return fail(sent, fmt::format("the push of {} ran twice", each.text));
  }
  if (ledger_.may_have_lost_data()) return;
  int missing = 0;
  for (const auto& [token, item] : queue.items) {
    const bool is_listed = listed.contains(token);
    if (is_listed && item.popped && *item.popped < sent.called) return fail(sent, token + " is back after its pop");
    missing += !is_listed && !item.popped && item.pushed && *item.pushed < sent.called ? 1 : 0;
  }
  if (missing > queue.pops_under_way) fail(sent, "an item is gone that no client has popped");
}

// KEYS or DBSIZE. Others' cells count only if nothing has been done to them meanwhile.
void Conversation::take_census(const Sent& sent, const resp::Value& reply) {
  std::set<std::string> listed;
  for (const resp::Value& each : reply.items) {
    if (!listed.insert(each.text).second) return fail(sent, "it lists a key twice");
  }
  if (ledger_.may_have_lost_data()) return;
  std::map<std::string, bool> certain;
  for (const auto& [name, cell] : ledger_.cells) {
    const bool is_own = name.ends_with(name_);
    if (is_own || (cell.writes_under_way == 0 && cell.settled < sent.called)) certain[name] = cell.exists;
  }
  for (std::size_t key = 0; key < kKeys; ++key) {
    const std::optional<Moment> since = ledger_.list_exists_since[key];
    if (!written_[key].empty() || (since && *since < sent.called)) certain[key_name(key)] = true;
  }
  ++oracle_.tally["censuses"];
  std::int64_t least = 0;
  std::int64_t most = std::ssize(ledger_.cells) + 2 * static_cast<std::int64_t>(kKeys);
  for (const auto& [name, exists] : certain) {
    exists ? ++least : --most;
    if (sent.words[0] == "KEYS" && listed.contains(name) != exists) return fail(sent, "it is wrong about " + name);
  }
  if (sent.words[0] == "DBSIZE" && (reply.integer < least || reply.integer > most)) {
    fail(sent, fmt::format("it counts {} keys, of {} to {}", reply.integer, least, most));
  }
}

}  // namespace redoubt::sim
