#include "server/features/search/purges.h"

#include <array>

#include "server/data/keyspace/context.h"
#include "server/data/keyspace/disposal.h"
#include "server/engine/client.h"
#include "server/engine/command_table.h"
#include "server/engine/dispatcher.h"
#include "server/features/search/index.h"

namespace redoubt::server {
namespace {

constexpr Micros kPurgeStepTime{1000};
constexpr Millis kRetryWhenHeld{10};

}  // namespace

struct IndexPurges::Purge {
  std::shared_ptr<search::Index> index;  // Nothing changes it any more.
  std::map<std::string, search::Document, std::less<>>::const_iterator next;
  std::unique_ptr<Client> deleter;   // Sends the DELs, as the caller's user.
  std::shared_ptr<Client*> waiting;  // Points to null once the caller has stopped waiting.
  SlotMask departed;
};

IndexPurges::IndexPurges(net::Scheduler& scheduler, const CommandTable& commands, Databases& databases,
                         Clients& clients, Dispatcher& dispatcher)
    : clock_(scheduler),
      commands_(commands),
      databases_(databases),
      clients_(clients),
      dispatcher_(dispatcher),
      timer_(scheduler) {
  // After a flush, a swap or a move, a key of the same name is another key.
  databases.context().keys_leaving.connect([this](Db& db, const SlotMask* doomed) {
    if (db.index() != 0) return;
    for (Purge& purge : purges_) purge.departed |= doomed != nullptr ? *doomed : ~SlotMask();
  });
}

IndexPurges::~IndexPurges() = default;

void IndexPurges::begin(Call& call, std::shared_ptr<search::Index> dropped) {
  auto deleter = std::make_unique<Client>(clients_, Origin::kUser);
  deleter->user = call.client.user;
  deleter->name = call.client.name;
  deleter->remote = call.client.remote;
  const auto waiting = std::make_shared<Client*>(&call.client);
  const auto first = dropped->documents().begin();
  purges_.push_back({std::move(dropped), first, std::move(deleter), waiting});
  call.client.suspend({.on_end = [waiting] { *waiting = nullptr; }});
  schedule(Micros(0));
}

void IndexPurges::schedule(Micros delay) {
  timer_.after(delay, [this] { work(); });
}

void IndexPurges::work() {
  if (purges_.empty()) return;
  Purge& purge = purges_.front();
  const Result<Progress> progress = delete_some(purge);
  if (progress && *progress != Progress::kDone) {
    return schedule(*progress == Progress::kHeld ? Micros(kRetryWhenHeld) : Micros(0));
  }
  if (Client* client = *purge.waiting) {
    client->resume([&](resp::Writer& reply) { progress ? reply.ok() : reply.error(progress.error().message); });
  }
  dispose_later(std::move(purge.index));
  purges_.pop_front();
  schedule(Micros(0));
}

Result<IndexPurges::Progress> IndexPurges::delete_some(Purge& purge) {
  dispatcher_.start_clock();
  const Instant deadline = clock_.now() + kPurgeStepTime;
  for (; purge.next != purge.index->documents().end(); ++purge.next) {
    if (clock_.now() > deadline) return Progress::kMore;
    const search::Document& document = purge.next->second;
    if (purge.index->has_left(document) || purge.departed[index_of(document.slot)]) continue;
    const Key key(document.key);
    const Record* record = databases_[0].table().find(key);
    if (record == nullptr || record->type() != ValueType::kHash) continue;

    const std::array<std::string_view, 2> request = {"DEL", document.key};
    purge.deleter->output().clear();
    const Dispatcher::Outcome outcome =
        dispatcher_.execute(*purge.deleter, request, {.command = commands_.find_original(request), .first_key = &key});
    if (outcome == Dispatcher::Outcome::kPostponed) return Progress::kHeld;
    if (outcome == Dispatcher::Outcome::kFailed) {
      const std::string_view refusal = purge.deleter->output().view().substr(1);
      return error("ERR the index was dropped, but some of its hashes remain: {}",
                   refusal.substr(0, refusal.find('\r')));
    }
  }
  return Progress::kDone;
}

}  // namespace redoubt::server
