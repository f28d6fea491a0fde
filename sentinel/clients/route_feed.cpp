#include "sentinel/clients/route_feed.h"

#include "common/base/crypto.h"
#include "sentinel/clients/routes.h"

namespace redoubt::sentinel {

RouteFeed::RouteFeed(Io& io, const Store& store)
    : io_(io), store_(store), review_(io, [this] { review(); }), deadline_(io, [this] { end_overdue_waits(); }) {}

Result<const RouteFeed::Answer*> RouteFeed::answer(const Query& query) {
  if (!store_.ready()) return error("NOQUORUM This sentinel has not found its fleet yet: ask another");
  const Topology& topology = store_.topology();
  const RouteTarget target = TRY(find_target(topology, query.name, query.followed));
  Answer& answer = answers_[target.id];
  if (std::exchange(answer.version, topology.version) == topology.version) return &answer;
  if (tunnel::Routes routes = routes_to(topology, target); routes != answer.routes) {
    answer.routes = std::move(routes);
    answer.json = tunnel::encode_routes(answer.routes);
    answer.digest = sha256_hex(answer.json);
  }
  return &answer;
}

bool RouteFeed::has_news(const Query& query) {
  const Result<const Answer*> present = answer(query);
  return !present || (*present)->digest != query.digest;
}

void RouteFeed::wait(Query query, std::function<void()> done) {
  waiters_.push_back({std::move(query), io_.now() + kLongestWait, std::move(done)});
  deadline_.no_later_than(waiters_.front().deadline);
}

void RouteFeed::review() {
  waiters_.remove_if([&](const Waiter& waiter) {
    if (!has_news(waiter.query)) return false;
    waiter.done();
    return true;
  });
  // Nobody has asked for these since the topology changed.
  std::erase_if(answers_, [&](const auto& entry) { return entry.second.version != store_.topology().version; });
}

void RouteFeed::end_overdue_waits() {
  for (; !waiters_.empty() && waiters_.front().deadline <= io_.now(); waiters_.pop_front()) waiters_.front().done();
  if (!waiters_.empty()) deadline_.at(waiters_.front().deadline);
}

}  // namespace redoubt::sentinel
