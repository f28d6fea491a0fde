#include "clusterd/access/audit.h"

#include <algorithm>
#include <boost/json/parse.hpp>

#include "clusterd/access/secrets.h"
#include "clusterd/api/call.h"
#include "clusterd/fleet/fleet.h"
#include "clusterd/history/history_reader.h"
#include "common/base/log.h"
#include "common/base/random.h"

namespace redoubt::clusterd {

namespace {

std::string shortened(const std::string& text) {
  constexpr std::size_t kLongest = 300;
  return printable(text.substr(0, kLongest)) + (text.size() > kLongest ? "..." : "");
}

json::value without_secrets(json::value value) {
  if (!value.is_object()) return value;
  for (auto& member : value.get_object()) {
    member.value() = names_a_secret(member.key()) ? json::value("(hidden)") : without_secrets(member.value());
  }
  return value;
}

// Marks a waiting entry before which others were dropped. It skips an id, from which the history learns of the gap.
constexpr std::string_view kAfterGap = "after_gap";

bool is_same_call(const json::value& a, const json::value& b) { return a.at("nonce") == b.at("nonce"); }

// The nonce keeps a write whose outcome was unknown from being recorded twice.
void append_once(json::array& entries, json::value entry, std::int64_t archived) {
  if (std::ranges::any_of(entries, std::bind_front(is_same_call, entry))) return;
  const std::int64_t step = entry.as_object().erase(kAfterGap) > 0 ? 2 : 1;
  entry.as_object()["id"] = std::max(archived, entries.empty() ? 0 : entries.back().at("id").as_int64()) + step;
  entries.push_back(std::move(entry));
}

// A few stay, for their nonces.
void drop_archived(json::array& entries, std::int64_t archived) {
  constexpr std::ptrdiff_t kAlwaysKept = 16;
  const auto last = entries.end() - std::min(kAlwaysKept, std::ssize(entries));
  entries.erase(entries.begin(), std::find_if(entries.begin(), last, [&](const json::value& entry) {
                  return entry.at("id").as_int64() > archived;
                }));
}

json::array groups_named_by(const Call& call, const topology::Topology& topology) {
  const std::string_view path = call.route().path;
  std::vector<std::string> names = call.texts("groups");
  if (path == "/groups") names.push_back(call.text("name").value_or(""));
  if (path.starts_with("/groups/")) names.push_back(call.parameter("name"));
  if (path.find("{group}") != std::string_view::npos) names.push_back(call.parameter("group"));
  if (path.starts_with("/clusters/")) names.push_back(call.text("group").value_or(call.text("to").value_or("")));
  if (path.starts_with("/nodes/")) {
    const std::string& node = call.parameter("id");
    const Result<net::Address> address = net::parse_address(node);
    for (const topology::Group& group : topology.groups) {
      if ((address ? group.find(*address) : group.find(topology::NodeId{node})) != nullptr) names.push_back(group.name);
    }
  }
  json::array groups;
  for (const std::string& name : names) {
    if (!name.empty()) groups.emplace_back(shortened(name));
  }
  return groups;
}

std::string unstored_path(const std::string& directory) { return directory + "/audit-unstored.json"; }

json::array read_unstored(Disk& disk, const std::string& path) {
  const Result<std::string> text = disk.read(path);
  if (!text) return {};
  boost::system::error_code failure;
  const json::value saved = json::parse(*text, failure);
  const auto is_entry = [](const json::value& each) { return each.is_object() && each.get_object().contains("nonce"); };
  if (saved.is_array() && std::ranges::all_of(saved.get_array(), is_entry)) return saved.get_array();
  log::warn("{} is damaged, so the audited calls that waited in it are only in the log", path);
  return {};
}

}  // namespace

Audit::Audit(const net::Machine& machine, const std::string& directory, Fleet& fleet, const HistoryReader& history)
    : fleet_(fleet),
      history_(history),
      entries_(fleet, std::string(history::kAuditKey)),
      unstored_(read_unstored(machine.disk, unstored_path(directory))),
      unstored_file_(machine.disk, machine.threads.start_worker("audit"), unstored_path(directory)),
      retry_(machine.loop) {
  retry_later();
}

void Audit::record(const Call& call, int status, std::function<void()> then) {
  const http::Request& request = call.request();
  const std::string path = shortened(request.target.substr(0, request.target.find('?')));
  const std::string fields = call.fields().empty() ? "" : shortened(to_text(without_secrets(call.fields())));
  log::info("audit: {} from {}: {} {} {} answered {}", call.actor().name, request.remote.host, request.method, path,
            fields, status);
  json::array entries;
  entries.push_back(json::object{{"at", count_of(fleet_.clock().wall())},
                                 {"actor", call.actor().name},
                                 {"role", to_string(call.actor().role)},
                                 {"client", request.remote.host},
                                 {"method", request.method},
                                 {"path", path},
                                 {"request", fields},
                                 {"status", status},
                                 {"kind", call.route().id},
                                 {"groups", groups_named_by(call, fleet_.topology())},
                                 {"nonce", random_hex(12)}});
  store(entries, std::move(then));
}

void Audit::store(const json::array& entries, std::function<void()> then) {
  const auto append = [this, entries](json::array& stored) -> Outcome {
    const auto archived = static_cast<std::int64_t>(history_.taken(history::Log::kAudit));
    for (const json::value& entry : entries) append_once(stored, entry, archived);
    drop_archived(stored, archived);
    keep_newest(stored, kKept);
    return {};
  };
  entries_.update(append, [this, entries, then = std::move(then)](const Outcome& outcome) {
    note_attempt(entries, outcome.ok());
    then();
  });
}

void Audit::note_attempt(const json::array& entries, bool stored) {
  if (stored && unstored_.empty()) return;
  const json::array before = unstored_;
  for (const json::value& entry : entries) {
    const auto waiting = std::ranges::find_if(unstored_, std::bind_front(is_same_call, entry));
    if (stored && waiting != unstored_.end()) unstored_.erase(waiting);
    if (!stored && waiting == unstored_.end()) unstored_.push_back(entry);
  }
  const std::size_t count = unstored_.size();
  keep_newest(unstored_, kKept);
  if (unstored_.size() < count) unstored_.front().as_object()[kAfterGap] = true;
  if (unstored_ != before) unstored_file_.replace([text = to_text(unstored_)] { return text; });
  retry_later();
}

void Audit::retry_later() {
  if (unstored_.empty() || retry_.pending()) return;
  retry_.after(Seconds(1), [this] {
    unstored_file_.retry();
    store(unstored_, [] {});
  });
}

}  // namespace redoubt::clusterd
