#include "server/engine/lookahead.h"

#include "common/base/prefetch.h"
#include "server/data/keyspace/key_table.h"

namespace redoubt::server {

const Key* Lookahead::add(const Command* command, Argv argv) {
  if (command == nullptr || !command->accepts(argv.size())) return nullptr;
  auto position = static_cast<std::size_t>(command->keys.first);
  if (position == 0 && command->more_keys != nullptr) {
    command->more_keys(argv, [&](std::size_t found) { position = position == 0 ? found : position; });
  }
  if (position == 0 || position >= argv.size()) return nullptr;
  const Key* const key = &(keys_[count_++] = Key(argv[position]));
  if (has_any(command->acl, Acl::kHash | Acl::kSet | Acl::kSortedSet | Acl::kList)) {
    const std::size_t member = command->member < 0 ? argv.size() - 1 : static_cast<std::size_t>(command->member);
    in_collections_[collections_++] = {key, member == 0 ? std::string_view() : argv[member]};
  }
  return position == 1 ? key : nullptr;
}

void Lookahead::prefetch(const KeyTable& table) const {
  table.prefetch({keys_.data(), count_});
  if (collections_ > 1) prefetch_collections(table);
}

// Each pass starts the loads that the next one needs.
void Lookahead::prefetch_collections(const KeyTable& table) const {
  std::array<const Object*, kMostRequests> objects;
  for (std::size_t i = 0; i < collections_; ++i) {
    const Record* const record = table.find(*in_collections_[i].key);
    objects[i] = record == nullptr ? nullptr : record->object();
    prefetch_memory(objects[i]);
  }
  std::array<std::pair<const UntypedIndex*, std::uint64_t>, kMostRequests> members;
  std::size_t count = 0;
  for (std::size_t i = 0; i < collections_; ++i) {
    const UntypedIndex* const index = objects[i] == nullptr ? nullptr : objects[i]->prefetch();
    const std::string_view member = in_collections_[i].member;
    if (index != nullptr && !member.empty()) members[count++] = {index, hash_bytes(member)};
  }
  for (const auto& [index, hash] : std::span(members).first(count)) index->prefetch_bucket(hash);
  for (const auto& [index, hash] : std::span(members).first(count)) index->prefetch_entry(hash);
}

}  // namespace redoubt::server
