#include "common/backup/key_requests.h"

#include <array>
#include <cstdlib>

#include "common/backup/tap.h"
#include "common/base/text.h"
#include "common/rdb/payload.h"
#include "common/rdb/reader.h"
#include "common/rdb/values.h"

namespace redoubt::backup {
namespace {

// The rest of that line of INFO, or nothing.
std::string value_after(const std::string& info, const std::string& label) {
  const std::size_t at = info.find(label);
  return at == std::string::npos ? "" : info.substr(at + label.size(), info.find('\r', at + 1) - at - label.size());
}

}  // namespace

Status KeyRequests::on_key(const rdb::KeyHeader& key, rdb::Reader& value) {
  const Slot slot = slot_of(key.name);
  if (!slots.contains(slot) || (match && !glob_match(*match, key.name))) return rdb::skip_value(value, key.type);
  if (key.expiry && *key.expiry <= now_) {
    ++expired;
    return rdb::skip_value(value, key.type);
  }
  ++sent;
  if (gathers_strings && key.type == rdb::Type::kString && !key.expiry) return gather(key, slot, TRY(value.string()));
  payload_.assign(1, static_cast<char>(static_cast<int>(key.type) & 0x7f));
  value.record_into(&payload_);
  Status skipped = rdb::skip_value(value, key.type);
  value.record_into(nullptr);
  if (!skipped) return skipped;
  payload_ = rdb::seal_payload(std::move(payload_), rdb::version_needed_by(key.type));
  const IntegerText expiry(key.expiry ? count_of(*key.expiry) : 0);
  std::array<std::string_view, 6> request{"RESTORE", key.name, expiry, payload_};
  std::size_t size = 4;
  if (key.expiry) request[size++] = "ABSTTL";
  if (replace) request[size++] = "REPLACE";
  return send_(key.db, slot, resp::Argv(request.data(), size));
}

Status KeyRequests::gather(const rdb::KeyHeader& key, Slot slot, std::string_view value) {
  constexpr std::size_t kMostBytes = 16 << 10;
  if (gathered_for_ != std::pair(key.db, slot) || gathered_.size() + value.size() > kMostBytes) TRY(flush());
  gathered_for_ = {key.db, slot};
  gathered_.append(key.name).append(value);
  sizes_.insert(sizes_.end(), {key.name.size(), value.size()});
  return {};
}

Status KeyRequests::flush() {
  if (sizes_.empty()) return {};
  std::vector<std::string_view> request{replace ? "MSET" : "MSETNX"};
  request.reserve(1 + sizes_.size());
  std::size_t start = 0;
  for (const std::size_t size : sizes_)
    request.push_back(std::string_view(gathered_).substr(std::exchange(start, start + size), size));
  Status passed = send_(gathered_for_.first, gathered_for_.second, request);
  gathered_.clear();
  sizes_.clear();
  return passed;
}

void KeyRequests::on_aux(std::string_view name, std::string_view value) {
  definitions.add_field(name, value);
  const std::size_t space = value.find(' ');
  if (name == kReplayUserField) users[std::string(value.substr(0, space))] = value.substr(space + 1);
}

Status KeyRequests::on_function(std::string_view code) {
  definitions.add_library(code);
  return {};
}

Result<std::int64_t> info_number(const Server& server, std::string_view section, std::string_view field) {
  const std::string value = value_after(TRY(server.call({"INFO", section})).text, fmt::format("\n{}:", field));
  if (value.empty()) return error("{} does not report its {}", server.name, field);
  return std::strtoll(value.c_str(), nullptr, 10);
}

Status check_empty(const Server& server) {
  if (TRY(server.call({"INFO", "keyspace"})).text.find("keys=") == std::string::npos) return {};
  return error("{} is not empty, and a restore fills only empty groups", server.name);
}

Result<Removals> removals_of(const Server& server) {
  Removals removals{value_after(TRY(server.call({"INFO", "server"})).text, "\nrun_id:"),
                    TRY(info_number(server, "stats", "evicted_keys"))};
  const std::string commands = TRY(server.call({"INFO", "commandstats"})).text;
  for (const char* label : {"cmdstat_flushall:calls=", "cmdstat_flushdb:calls="}) {
    removals.flushes += std::strtoll(value_after(commands, label).c_str(), nullptr, 10);
  }
  return removals;
}

Status check_nothing_removed(const Server& server, const Removals& before) {
  const Removals now = TRY(removals_of(server));
  if (now.run != before.run) return {};
  if (now.flushes > before.flushes) return error("{} was flushed during the restore", server.name);
  if (now.evictions <= before.evictions) return {};
  return error("{} evicted {} keys, since its maxmemory cannot hold the backup", server.name,
               now.evictions - before.evictions);
}

}  // namespace redoubt::backup
