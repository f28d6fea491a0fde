#include "sentinel/daemon/sentinel_lines.h"

#include <unistd.h>

#include <algorithm>
#include <limits>

#include "common/base/text.h"
#include "common/config/settings.h"

namespace redoubt::sentinel {
namespace {

// What stock Sentinel writes down for itself, and settings for mechanisms that Redoubt does not have.
constexpr std::string_view kMeaninglessSentinelLines[] = {
    "myid",
    "config-epoch",
    "leader-epoch",
    "current-epoch",
    "sentinel-user",
    "sentinel-pass",
    "deny-scripts-reconfig",
    "master-reboot-down-after-period",
    "primary-reboot-down-after-period",
};

Result<std::int64_t> number_in(const std::string& text, std::int64_t least, std::int64_t most) {
  const std::optional<std::int64_t> value = parse_integer(text);
  if (!value || *value < least || *value > most) return error("'{}' is not a number from {} to {}", text, least, most);
  return *value;
}

Result<net::Address> address_in(const std::string& host, const std::string& port) {
  if (!net::is_host(host)) return error("'{}' is not a host name or an IP address", host);
  return net::Address{host, static_cast<std::uint16_t>(TRY(number_in(port, 1, 65535)))};
}

Error unknown(const std::string& name) {
  return error("'sentinel {}' is unknown, or has the wrong number of words", name);
}

}  // namespace

Status SentinelLines::apply(Words words) {
  const std::string name = words.empty() ? "" : to_lower(words[0]);
  if (std::ranges::count(kMeaninglessSentinelLines, name) > 0) {
    if (std::ranges::count(ignored, "sentinel " + name) == 0) ignored.push_back("sentinel " + name);
    return {};
  }
  if (words.size() == 2) return apply_global(name, words[1]);
  if (words.size() < 3) return error("a sentinel line needs more words");
  auto seed = std::ranges::find(options_.seeds, words[1], &Seed::name);
  if (seed == options_.seeds.end()) seed = options_.seeds.insert(seed, {.name = words[1]});
  return words.size() == 3 ? apply_setting(*seed, name, words[2]) : apply_address(*seed, name, words.subspan(2));
}

Status SentinelLines::apply_global(const std::string& name, const std::string& value) {
  if (name == "resolve-hostnames") return config::boolean(options_.resolve_hostnames).set(value);
  if (name == "announce-hostnames") return config::boolean(options_.announce_hostnames).set(value);
  if (name == "announce-ip") {
    options_.announce_ip = value.empty() ? "" : TRY(address_in(value, "1")).host;
  } else if (name == "announce-port") {
    options_.announce_port = static_cast<std::uint16_t>(TRY(number_in(value, 0, 65535)));
  } else {
    return unknown(name);
  }
  return {};
}

Status SentinelLines::apply_setting(Seed& seed, const std::string& name, const std::string& value) {
  constexpr std::int64_t kMost = std::numeric_limits<int>::max();
  if (name == "down-after-milliseconds") {
    seed.settings.down_after = Millis(TRY(number_in(value, 1, kMost)));
  } else if (name == "failover-timeout") {
    seed.settings.failover_timeout = Millis(TRY(number_in(value, 1, kMost)));
  } else if (name == "parallel-syncs") {
    seed.settings.parallel_syncs = static_cast<int>(TRY(number_in(value, 1, kMost)));
  } else if (name == "auth-user" || name == "auth-pass") {
    (name == "auth-user" ? seed.login.user : seed.login.password) = value;
  } else if (name == "notification-script" || name == "client-reconfig-script") {
    if (::access(value.c_str(), X_OK) != 0) return errno_error("cannot run " + value);
    Scripts& scripts = options_.scripts[seed.name];
    (name == "notification-script" ? scripts.notification : scripts.client_reconfig) = value;
  } else {
    return unknown(name);
  }
  return {};
}

Status SentinelLines::apply_address(Seed& seed, const std::string& name, Words words) {
  if (name == "monitor" && words.size() == 3) {
    if (seed.primary.port != 0) return error("'{}' is monitored twice", seed.name);
    seed.primary = TRY(address_in(words[0], words[1]));
    seed.settings.quorum = static_cast<int>(TRY(number_in(words[2], 1, 1000)));
  } else if ((name == "known-replica" || name == "known-slave") && words.size() == 2) {
    seed.replicas.push_back(TRY(address_in(words[0], words[1])));
  } else if (name == "known-sentinel" && words.size() <= 3) {
    const net::Address address = TRY(address_in(words[0], words[1]));
    if (std::ranges::count(known_sentinels, address) == 0) known_sentinels.push_back(address);
  } else if (name == "rename-command") {
    return error("renamed commands are not supported: give the sentinels an ACL user that may run them instead");
  } else {
    return unknown(name);
  }
  return {};
}

}  // namespace redoubt::sentinel
