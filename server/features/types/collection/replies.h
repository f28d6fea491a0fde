// What the commands of sets, hashes, lists and sorted sets have in common.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "common/packed/element.h"
#include "server/engine/call.h"
#include "server/engine/cursors.h"
#include "server/engine/scan.h"
#include "server/features/types/collection/range.h"

namespace redoubt::server {

constexpr std::int64_t kLargestInteger = std::numeric_limits<std::int64_t>::max();

inline Status reply_count(Call& call, std::size_t count) {
  call.reply.integer(static_cast<std::int64_t>(count));
  return {};
}

inline Status reply_null(Call& call) {
  call.reply.null();
  return {};
}

inline Status reply_empty_array(Call& call) {
  call.reply.array(0);
  return {};
}

inline void write_element(resp::Writer& reply, Element element) {
  element.is_integer() ? reply.bulk_integer(element.integer()) : reply.bulk(element.bytes());
}

// Starts an array of members, each with a second value if `paired`. RESP3 nests the pairs, and RESP2 does not.
inline void begin_members(resp::Writer& reply, std::size_t count, bool paired) {
  reply.array(paired && !reply.resp3() ? 2 * count : count);
}
inline void begin_pair(resp::Writer& reply) {
  if (reply.resp3()) reply.array(2);
}

// SCARD and its like.
template <typename Collection>
Status reply_size(Call& call) {
  const Collection* const collection = TRY(call.db.object<Collection>(call.args.key()));
  return reply_count(call, collection != nullptr ? collection->size() : 0);
}

// Reports that elements were taken from a collection, and removes it if they were its last.
template <typename Collection>
void report_removal(Db& db, const Key& key, const Collection& collection, Event kind, std::string_view event,
                    Db::Fields fields = {}) {
  db.changed(key, kind, event, fields);
  if (collection.empty()) db.erase_emptied(key);
}

// Replaces whatever the key holds with a result, or deletes the key if that is empty. Replies with the size.
template <typename Collection>
Status store_result(Call& call, const Key& key, std::unique_ptr<Collection> result, Event kind,
                    std::string_view event) {
  const std::size_t size = result->size();
  if (size > 0) {
    call.db.put_object(key, std::move(result));
    call.db.changed(key, kind, event);
  } else if (call.db.erase(key)) {
    call.db.changed(key, Event::kGeneric, "del");
  }
  return reply_count(call, size);
}

// SSCAN and its like, once the key is read. `describe(member, options, items)` appends what the reply shows of it.
template <typename Collection, typename Describe>
Status reply_scan_of(Call& call, const Collection* collection, std::uint64_t cursor, ScanKind kind, Describe describe) {
  std::vector<std::string> items;
  const Cursors cursors(call.facts().run_id);
  ScanPlace place;
  if (collection != nullptr) {
    const ScanOptions options = TRY(read_scan_options(call.args, kind));
    place = cursors.among_members(cursor);
    const auto wanted = static_cast<std::size_t>(place.must_finish() ? kLargestInteger : options.count);
    place.position =
        collection->scan(place.position, wanted, [&](const auto& member) { describe(member, options, items); });
  }
  call.reply.array(2);
  call.reply.bulk_integer(static_cast<std::int64_t>(cursors.for_members(place)));
  call.reply.bulks(items);
  return {};
}

// Waits for one of the keys, or answers as if the time were up where a command cannot wait.
Status block_or_give_up(Call& call, Argv keys, ValueType type, Timeout timeout);

// "numkeys key [key ...] END [COUNT count]", where END is one of two words.
struct MultiPop {
  Argv keys;
  Direction from;
  std::size_t count = 1;
};
Result<MultiPop> read_multi_pop(Args& args, std::string_view front, std::string_view back);
Result<Direction> read_end(Args& args, std::string_view front, std::string_view back);

// "[LIMIT limit]", as SINTERCARD takes it. No limit is the largest size. With `approximate`, APPROX is taken too.
Result<std::size_t> read_cardinality_limit(Args& args, bool* approximate = nullptr);

}  // namespace redoubt::server
