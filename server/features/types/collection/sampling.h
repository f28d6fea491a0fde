// Choosing members at random, from any collection that has size(), for_each() and draw().
#pragma once

#include <string>
#include <unordered_set>

#include "server/data/keyspace/hash.h"
#include "server/features/types/collection/replies.h"

namespace redoubt::server {

inline Element name_of(Element member) { return member; }
Element name_of(const auto& member) { return member.name; }

// Visits `count` different members, which is at most all of them.
template <typename Collection, typename Visit>
void sample_distinct(const Collection& collection, std::size_t count, Visit visit) {
  std::size_t unseen = collection.size();
  if (count == 1) return collection.draw(sampler(), 1, visit);
  // Draws repeat too often once a good share of the members is wanted. One pass then decides on each in turn.
  if (count * 8 > unseen) {
    return collection.for_each([&](const auto& member) {
      if (sampler().below(unseen--) >= count) return;
      --count;
      visit(member);
    });
  }
  std::unordered_set<std::string> chosen;
  while (chosen.size() < count) {
    collection.draw(sampler(), count - chosen.size(), [&](const auto& member) {
      if (chosen.insert(name_of(member).string()).second) visit(member);
    });
  }
}

// "count [WITH...]", as SRANDMEMBER, HRANDFIELD and ZRANDMEMBER take it.
struct SampleRequest {
  std::int64_t count;  // If negative, that many draws, which may repeat.
  bool paired = false;

  static Result<SampleRequest> read(Args& args, std::string_view pairing_word) {
    SampleRequest request{TRY(args.integer_in(-kLargestInteger, kLargestInteger))};
    request.paired = args.accept(pairing_word);
    TRY(args.finish());
    if (request.paired && std::abs(request.count) > kLargestInteger / 2) return error("ERR value is out of range");
    return request;
  }
};

// `write_second` writes what follows a member's name in a pair.
template <typename Collection, typename WriteSecond>
Status reply_sample(Call& call, const Collection* collection, SampleRequest request, WriteSecond write_second) {
  const std::size_t size = collection != nullptr ? collection->size() : 0;
  if (size == 0) return reply_empty_array(call);
  const auto write = [&](const auto& member) {
    if (request.paired) begin_pair(call.reply);
    write_element(call.reply, name_of(member));
    if (request.paired) write_second(member);
  };
  if (request.count >= 0) {
    const std::size_t count = std::min<std::size_t>(request.count, size);
    begin_members(call.reply, count, request.paired);
    sample_distinct(*collection, count, write);
    return {};
  }
  constexpr std::size_t kShortestBulk = 6;
  constexpr std::size_t kDrawsAtOnce = 1024;
  auto left = static_cast<std::size_t>(-request.count);
  TRY(call.check_reply_size(std::min(left, SIZE_MAX / kShortestBulk) * kShortestBulk));
  begin_members(call.reply, left, request.paired);
  Status room;
  for (; left > 0 && room; left -= std::min(left, kDrawsAtOnce)) {
    collection->draw(sampler(), std::min(left, kDrawsAtOnce), [&](const auto& member) {
      if (room && (room = call.check_reply_size())) write(member);
    });
  }
  return room;
}

// The same commands without a count.
template <typename Collection>
Status reply_random_name(Call& call, const Collection* collection) {
  if (collection == nullptr || collection->size() == 0) return reply_null(call);
  collection->draw(sampler(), 1, [&](const auto& member) { write_element(call.reply, name_of(member)); });
  return {};
}

}  // namespace redoubt::server
