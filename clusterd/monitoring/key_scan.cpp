#include "clusterd/monitoring/key_scan.h"

#include <algorithm>
#include <map>

#include "clusterd/fleet/gather.h"
#include "clusterd/monitoring/node_stats.h"
#include "common/base/split.h"
#include "common/base/text.h"

namespace redoubt::clusterd {

namespace {

constexpr std::int64_t kBatch = 200;

// From the reply to HOTKEYS GET.
std::vector<HotKey> read_hot_keys(const resp::Value& reply) {
  std::map<std::string, HotKey> by_name;
  for (const resp::Value& node : reply.items) {
    for (std::size_t i = 0; i + 1 < node.items.size(); i += 2) {
      const std::string& field = node.items[i].text;
      if (field != "by-cpu-time-us" && field != "by-net-bytes") continue;
      const std::vector<resp::Value>& pairs = node.items[i + 1].items;
      for (std::size_t j = 0; j + 1 < pairs.size(); j += 2) {
        HotKey& key = by_name.try_emplace(pairs[j].text, HotKey{pairs[j].text}).first->second;
        (field == "by-net-bytes" ? key.network_bytes : key.cpu_us) = pairs[j + 1].integer;
      }
    }
  }
  std::vector<HotKey> keys;
  for (auto& [name, key] : by_name) keys.push_back(std::move(key));
  std::ranges::sort(keys, std::greater(), [](const HotKey& key) { return std::pair(key.cpu_us, key.network_bytes); });
  return keys;
}

}  // namespace

KeyScan::KeyScan(net::EventLoop& loop, NodeLinks& links, Options options)
    : clock_(loop),
      links_(links),
      options_(std::move(options)),
      report_{.started_at = clock_.wall(), .scanned_node = options_.scanned_node},
      sampling_(loop),
      pause_(loop) {}

void KeyScan::start() {
  sample();
  ask(options_.scanned_node, {"INFO", "keyspace"}, [this](const resp::Value& info) {
    list_databases(info.text);
    scan("0");
  });
}

// Each database that has keys has a line such as "db3:keys=10,expires=0".
void KeyScan::list_databases(std::string_view info) {
  for (const std::string_view line : split(info, '\n')) {
    if (!line.starts_with("db")) continue;
    const std::optional<std::int64_t> database = parse_integer(split(line.substr(2), ':').front());
    if (database) databases_left_.push_back(*database);
  }
  report_.keys_total = parse_info(info).keys;
}

void KeyScan::ask(const net::Address& node, std::vector<std::string> command,
                  std::function<void(const resp::Value&)> then, std::int64_t database) {
  const std::string what = fmt::format("{} on {}", command.front(), net::to_string(node));
  const auto on_reply = [weak = weak_from_this(), what, then](const Result<resp::Value>& reply) {
    const std::shared_ptr<KeyScan> self = weak.lock();
    if (!self) return;
    if (reply) return then(*reply);
    self->report_.error = fmt::format("{} failed: {}", what, reply.error().message);
    self->finish_half();
  };
  links_.send(node, std::move(command), on_reply, database);
}

void KeyScan::sample() {
  const auto collect = [this](const resp::Value&) {
    ask(options_.primary, {"HOTKEYS", "GET"}, [this](const resp::Value& reply) {
      report_.hot_keys = read_hot_keys(reply);
      finish_half();
    });
  };
  // The duration ends the sampling even if this daemon dies.
  ask(options_.primary,
      {"HOTKEYS", "START", "METRICS", "2", "CPU", "NET", "COUNT", std::to_string(kKeysReported), "DURATION",
       std::to_string(options_.sampling_time.count() + 1)},
      [this, collect](const resp::Value&) {
        sampling_.after(options_.sampling_time,
                        [this, collect] { ask(options_.primary, {"HOTKEYS", "STOP"}, collect); });
      });
}

void KeyScan::scan(const std::string& cursor) {
  if (databases_left_.empty()) return learn_type(0);
  const std::string count = std::to_string(std::min(kBatch, options_.keys_per_second));
  const auto on_keys = [this](const resp::Value& reply) {
    if (reply.items.size() == 2) return measure(reply.items[1].items, reply.items[0].text);
    report_.error = "SCAN's reply made no sense";
    finish_half();
  };
  ask(options_.scanned_node, {"SCAN", cursor, "COUNT", count}, on_keys, databases_left_.back());
}

void KeyScan::measure(const std::vector<resp::Value>& keys, const std::string& cursor) {
  using Reply = Result<resp::Value>;
  const auto request = [&](std::size_t i, NodeLinks::OnReply done) {
    links_.send(options_.scanned_node, {"MEMORY", "USAGE", keys[i].text}, std::move(done), databases_left_.back());
  };
  gather<Reply>(keys.size(), request, [this, weak = weak_from_this(), keys, cursor](const std::vector<Reply>& sizes) {
    if (weak.expired()) return;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (!sizes[i]) {
        report_.error = fmt::format("MEMORY USAGE failed: {}", sizes[i].error().message);
        return finish_half();
      }
      if (!sizes[i]->is_null()) consider({keys[i].text, sizes[i]->integer, databases_left_.back()});
    }
    report_.keys_scanned += std::ssize(keys);
    report_.keys_total = std::max(report_.keys_total, report_.keys_scanned);
    if (cursor == "0") databases_left_.pop_back();
    pause_.after(Micros(Seconds(std::ssize(keys))) / options_.keys_per_second, [this, cursor] { scan(cursor); });
  });
}

void KeyScan::consider(BigKey key) {
  std::vector<BigKey>& biggest = report_.big_keys;
  if (biggest.size() == kKeysReported && key.bytes <= biggest.back().bytes) return;
  const auto is_same = [&](const BigKey& known) { return known.key == key.key && known.database == key.database; };
  if (std::ranges::any_of(biggest, is_same)) return;  // SCAN may repeat a key.
  const auto place = std::ranges::upper_bound(biggest, key.bytes, std::greater(), &BigKey::bytes);
  biggest.insert(place, std::move(key));
  if (biggest.size() > kKeysReported) biggest.pop_back();
}

void KeyScan::learn_type(std::size_t index) {
  if (index == report_.big_keys.size()) return finish_half();
  const auto on_type = [this, index](const resp::Value& type) {
    report_.big_keys[index].type = type.text;
    learn_type(index + 1);
  };
  const BigKey& key = report_.big_keys[index];
  ask(options_.scanned_node, {"TYPE", key.key}, on_type, key.database);
}

void KeyScan::finish_half() {
  if (--halves_left_ == 0) report_.finished_at = clock_.wall();
}

}  // namespace redoubt::clusterd
