#include "clusterd/backups/filler.h"

#include <algorithm>
#include <array>

#include "common/base/text.h"
#include "common/topology/handoffs.h"

namespace redoubt::clusterd::backups {
namespace {

constexpr std::size_t kSelect = SIZE_MAX;
constexpr Millis kFillerCheckPeriod{20};
constexpr std::chrono::minutes kFillerPatience{10};

bool is_passing(std::string_view refusal) {
  constexpr std::string_view kCodes[] = {"MOVED",      "TRYAGAIN", "MASTERDOWN", "READONLY",
                                         "NOREPLICAS", "LOADING",  "BUSY"};
  return std::ranges::count(kCodes, refusal.substr(0, refusal.find(' '))) > 0;
}

std::vector<resp::Value> words_of(const Batch& batch, const Batch::Request& request) {
  std::string_view bytes = batch.bytes.view().substr(request.start, request.size);
  return resp::take_value(bytes).take().value().items;
}

}  // namespace

void Batch::add(Slot slot, resp::Argv request) {
  const std::size_t start = bytes.size();
  resp::Writer(bytes).bulks(request);
  requests.push_back({start, bytes.size() - start, slot});
}

Filler::Filler(const Services& services, std::string group, std::string cluster, std::function<bool()> may_write)
    : services_(services),
      group_(std::move(group)),
      cluster_(std::move(cluster)),
      may_write_(std::move(may_write)),
      watch_(services.loop) {
  watch_.every(kFillerCheckPeriod, [this] { check(); });
}

void Filler::send(std::shared_ptr<const Batch> batch, Done done) {
  batch_ = std::move(batch);
  done_ = std::move(done);
  outcome_ = {};
  began_ = services_.loop.now();
  trouble_ = "it does not answer";
  for (std::size_t place = 0; place < batch_->requests.size(); ++place) to_send_.push_back(place);
  dispatch();
}

void Filler::dispatch() {
  if (!may_write_()) return void(trouble_ = "the sentinels have no quorum");
  const topology::Topology& topology = services_.fleet.topology();
  auto groups = groups_of_whole(topology, group_, cluster_);
  if (groups.empty()) return finish(error("the target has been deleted, or has joined a cluster"));
  std::vector<std::size_t> owners(kSlotCount);
  if (!batch_->group.empty()) {
    std::erase_if(groups, [&](const topology::Group* group) { return group->name != batch_->group; });
    if (groups.empty()) return finish(error("group {} has left the cluster", batch_->group));
  }
  for (std::size_t i = 1; i < groups.size(); ++i) {
    const SlotSet slots = slots_of(*groups[i], cluster_of(topology, *groups[i]));
    for (const SlotRange& range : slots.ranges()) std::fill_n(&owners[index_of(range.first)], range.size(), i);
  }
  std::vector<Link*> links(groups.size());
  for (const std::size_t place : std::exchange(to_send_, {})) {
    const Batch::Request& request = batch_->requests[place];
    const std::size_t owner = owners[index_of(request.slot)];
    if (links[owner] == nullptr) {
      links[owner] = &link_to(*groups[owner]);
      links[owner]->unsent += resp::encode_request({"SELECT", std::to_string(batch_->db)});
      links[owner]->unanswered.push_back(kSelect);
    }
    links[owner]->unsent += batch_->bytes.view().substr(request.start, request.size);
    links[owner]->unanswered.push_back(place);
  }
  for (Link* link : links) {
    if (link != nullptr && link->connection) link->connection->write(std::exchange(link->unsent, {}));
  }
  settle();
}

Filler::Link& Filler::link_to(const topology::Group& group) {
  const auto [entry, is_new] = links_.try_emplace(group.name);
  Link& link = entry->second;
  if (!is_new) return link;
  link.primary = group.primary;
  link.handshake = control::Handshake::dial(
      services_.loop, group.primary_node().address, backup::kRestorePurpose, services_.fleet.credentials(),
      [this, &link, name = group.name](Result<control::Handshake::Opened, net::Disconnect> opened) {
        if (!opened) return lose(name, opened.error().message);
        if (opened->peer.member() != link.primary) return lose(name, "another process answers at its address");
        link.connection = std::move(opened->connection);
        link.connection->start({.on_data = [this, name] { read(name); },
                                .on_close = [this, name](const net::Disconnect& why) { lose(name, why.message); }});
        link.connection->write(std::exchange(link.unsent, {}));
      });
  return link;
}

void Filler::read(const std::string& group) {
  Link& link = links_.at(group);
  while (!link.unanswered.empty()) {
    Result<std::optional<resp::Value>> reply = resp::take_value(link.connection->input());
    if (!reply) return lose(group, reply.error().message);
    if (!*reply) return;
    const std::size_t place = link.unanswered.front();
    link.unanswered.pop_front();
    if (const Status taken = take(place, std::move(**reply), group); !taken) return finish(taken.error());
  }
  settle();
}

Status Filler::take(std::size_t place, resp::Value reply, const std::string& group) {
  if (batch_->group.empty() && reply.type == resp::Value::Type::kInteger && reply.integer == 0) {
    split(batch_->requests[place]);
  } else if (!reply.is_error()) {
    outcome_.last_reply = std::move(reply);
  } else if (place == kSelect) {
    return error("group {} refused database {}: {}", group, batch_->db, escape_controls(reply.text));
  } else if (reply.text.starts_with("BUSYKEY")) {
    ++outcome_.existing;
  } else if (is_passing(reply.text)) {
    to_send_.push_back(place);
    trouble_ = std::move(reply.text);
  } else {
    const std::vector<resp::Value> words = words_of(*batch_, batch_->requests[place]);
    return error("group {} refused {} {}: {}", group, words[0].text, quote(words[1].text.substr(0, 256)),
                 escape_controls(reply.text));
  }
  return {};
}

void Filler::split(const Batch::Request& request) {
  const std::vector<resp::Value> words = words_of(*batch_, request);
  if (words.size() == 3) return void(++outcome_.existing);
  if (!outcome_.rest) outcome_.rest = std::make_shared<Batch>(batch_->db);
  for (std::size_t i = 1; i < words.size(); i += 2) {
    outcome_.rest->add(request.slot, std::array<std::string_view, 3>{words[0].text, words[i].text, words[i + 1].text});
  }
}

void Filler::lose(const std::string& group, const std::string& why) {
  trouble_ = fmt::format("the primary of group {}: {}", group, why);
  const auto lost = links_.extract(group);
  std::ranges::remove_copy(lost.mapped().unanswered, std::back_inserter(to_send_), kSelect);
}

void Filler::check() {
  std::vector<std::string> deposed;
  for (const auto& [name, link] : links_) {
    const topology::Group* group = services_.fleet.topology().groups.find(name);
    if (group == nullptr || group->primary != link.primary) deposed.push_back(name);
  }
  for (const std::string& name : deposed) lose(name, "it was replaced");
  if (!batch_) return;
  if (services_.loop.now() - began_ > kFillerPatience) {
    return finish(error("the target took nothing for {} minutes: {}", kFillerPatience.count(), trouble_));
  }
  to_send_.empty() ? settle() : dispatch();
}

void Filler::settle() {
  const auto is_waiting = [](const auto& entry) { return !entry.second.unanswered.empty(); };
  if (batch_ && to_send_.empty() && std::ranges::none_of(links_, is_waiting)) finish(std::move(outcome_));
}

void Filler::finish(Result<BatchOutcome> outcome) {
  if (!outcome) links_.clear();
  to_send_.clear();
  batch_.reset();
  std::exchange(done_, nullptr)(std::move(outcome));
}

}  // namespace redoubt::clusterd::backups
