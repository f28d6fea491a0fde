#include "sentinel/store/acceptor.h"

namespace redoubt::sentinel {

bool Acceptor::admits(const Ballot& ballot, const Reply& reply) const {
  // Behind a hung disk, fall silent instead of queueing without end.
  constexpr std::size_t kMostUnsynced = 256;
  if (io_.unsynced() >= kMostUnsynced || !is_plausible(ballot)) return false;
  if (ballot < promised_) reply(Outbid{ballot, promised_});
  return ballot >= promised_;
}

void Acceptor::promise(const Ballot& ballot) {
  REDOUBT_CHECK(ballot >= promised_);
  promised_ = ballot;
}

void Acceptor::prepare(const Prepare& request, Reply reply) {
  if (!admits(request.ballot, reply)) return;
  promise(request.ballot);
  Promise answer{.ballot = request.ballot, .accepted = accepted_, .blank = value_.blank()};
  if (!value_.blank() && (value_.origin() != request.known || request.known == Ballot{})) answer.value = whole(value_);
  io_.persist({.promised = promised_}, [reply = std::move(reply), answer = std::move(answer)] { reply(answer); });
}

void Acceptor::accept(const Accept& request, const State& chosen, Reply reply) {
  if (!admits(request.ballot, reply)) return;
  Result<State> value = rebuild(request.value.base == chosen.origin() ? chosen : value_, request.value);
  if (!value) {
    if (request.value.base) reply(NeedWhole{request.ballot});
    return;
  }
  promise(next_round(request.ballot));
  accepted_ = request.ballot;
  REDOUBT_CHECK(accepted_ < promised_);  // So no ballot is accepted twice.
  io_.persist({.promised = promised_, .accepted = accepted_, .value = delta_between(value_, *value)},
              [reply = std::move(reply), ballot = request.ballot] { reply(Accepted{ballot}); });
  value_ = value.take();
}

void Acceptor::install(State value, Ballot ballot) {
  promise(std::max(promised_, ballot));
  accepted_ = ballot;
  value_ = std::move(value);
  io_.persist({.promised = promised_, .accepted = accepted_, .value = whole(value_)});
}

}  // namespace redoubt::sentinel
