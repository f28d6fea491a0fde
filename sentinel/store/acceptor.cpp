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
  if (!value_.blank() && (value_.origin() != request.known || request.known == Ballot{}))
    answer.value = recent_.delta_for(request.held, value_);
  io_.persist({.promised = promised_}, [reply = std::move(reply), answer = std::move(answer)] { reply(answer); });
}

void Acceptor::accept(const Accept& request, Reply reply) {
  if (!admits(request.ballot, reply)) return;
  Result<State> value = recent_.rebuild(request.value);
  if (!value) {
    if (!request.value.base) return;
    const bool lacks_base = recent_.find(*request.value.base) == nullptr;
    return reply(NeedWhole{request.ballot, lacks_base ? recent_.origins() : std::vector<Ballot>()});
  }
  promise(next_round(request.ballot));
  accepted_ = request.ballot;
  REDOUBT_CHECK(accepted_ < promised_);  // So no ballot is accepted twice.
  io_.persist({.promised = promised_, .accepted = accepted_, .value = delta_between(value_, *value)},
              [reply = std::move(reply), ballot = request.ballot] { reply(Accepted{ballot}); });
  value_ = value.take();
  recent_.note(value_);
}

void Acceptor::install(State value, Ballot ballot) {
  promise(std::max(promised_, ballot));
  accepted_ = ballot;
  value_ = std::move(value);
  recent_.note(value_);
  io_.persist({.promised = promised_, .accepted = accepted_, .value = whole(value_)});
}

}  // namespace redoubt::sentinel
