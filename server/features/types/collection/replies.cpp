#include "server/features/types/collection/replies.h"

namespace redoubt::server {

Status block_or_give_up(Call& call, Argv keys, ValueType type, Timeout timeout) {
  if (call.may_block()) return call.block({.keys = keys, .type = type, .timeout = timeout});
  call.reply.null_array();
  return {};
}

Result<Direction> read_end(Args& args, std::string_view front, std::string_view back) {
  if (args.accept(front)) return Direction::kForward;
  if (args.accept(back)) return Direction::kBackward;
  return syntax_error();
}

Result<MultiPop> read_multi_pop(Args& args, std::string_view front, std::string_view back) {
  const std::size_t key_count = TRY(args.integer_in(1, kLargestInteger, "numkeys should be greater than 0"));
  if (key_count >= args.remaining()) return syntax_error();
  const Argv keys = args.take(key_count);
  MultiPop pop{keys, TRY(read_end(args, front, back))};
  if (args.accept("count", 1)) pop.count = TRY(args.integer_in(1, kLargestInteger, "count should be greater than 0"));
  TRY(args.finish());
  return pop;
}

Result<std::size_t> read_cardinality_limit(Args& args, bool* approximate) {
  std::size_t limit = 0;
  while (!args.done()) {
    if (args.accept("limit", 1)) {
      limit = TRY(args.count("LIMIT can't be negative"));
    } else if (approximate != nullptr && args.accept("approx")) {
      *approximate = true;
    } else {
      return syntax_error();
    }
  }
  return limit == 0 ? SIZE_MAX : limit;
}

}  // namespace redoubt::server
