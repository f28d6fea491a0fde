#include "sentinel/store/acceptor.h"

namespace redoubt::sentinel {

bool Acceptor::admits(const Ballot& ballot, const Reply& reply) const {
  // Behind a hung disk, fall silent instead of queueing without end.
  constexpr std::size_t kMostUnsynced = 256;
  if (io_.unsynced() >= kMostUnsynced) return false;
  if (ballot < promised_) reply(Outbid{ballot, promised_});
  return ballot >= promised_;
}

void Acceptor::prepare(const Prepare& request, Reply reply) {
  if (!admits(request.ballot, reply)) return;
  promised_ = request.ballot;
  Promise promise{.ballot = request.ballot, .accepted = accepted_, .blank = value_.blank()};
  if (!value_.blank() && (value_.origin() != request.known || request.known == Ballot{})) promise.value = whole(value_);
  io_.persist({.promised = promised_}, [reply = std::move(reply), promise = std::move(promise)] { reply(promise); });
}

void Acceptor::accept(const Accept& request, const State& chosen, Reply reply) {
  if (!admits(request.ballot, reply)) return;
  Result<State> value = rebuild(request.value.base == chosen.origin() ? chosen : value_, request.value);
  if (!value) {
    if (request.value.base) reply(NeedWhole{request.ballot});
    return;
  }
  promised_ = next_round(request.ballot);
  accepted_ = request.ballot;
  io_.persist({.promised = promised_, .accepted = accepted_, .value = delta_between(value_, *value)},
              [reply = std::move(reply), ballot = request.ballot] { reply(Accepted{ballot}); });
  value_ = value.take();
}

void Acceptor::install(State value, Ballot ballot) {
  promised_ = std::max(promised_, ballot);
  accepted_ = ballot;
  value_ = std::move(value);
  io_.persist({.promised = promised_, .accepted = accepted_, .value = whole(value_)});
}

}  // namespace redoubt::sentinel
