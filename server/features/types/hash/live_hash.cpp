#include "server/features/types/hash/live_hash.h"

#include <string>
#include <vector>

namespace redoubt::server {
namespace {

constexpr std::size_t kExpiriesPerOpen = 32;
constexpr std::size_t kExpiriesPerStep = 128;

// Deletes the overdue among `named`, and at most `most` others. Nulls `hash` if it is gone.
void expire(Db& db, const Key& key, Hash*& hash, std::span<const std::string_view> named, std::size_t step,
            std::size_t most) {
  std::vector<std::string> names;
  const auto erase_if_overdue = [&](const std::optional<Field>& field) {
    return field && field->overdue(db.now()) && hash->erase(names.emplace_back(field->name.string()));
  };
  for (std::size_t i = 0; i < named.size(); i += step) erase_if_overdue(hash->find(named[i]));
  while (most > 0 && erase_if_overdue(hash->first_to_expire())) --most;
  if (names.empty()) return;

  std::vector<std::string_view> effect = {"HDEL", key.name};
  effect.insert(effect.end(), names.begin(), names.end());
  db.changed_by_node(key, effect);
  db.fields_expired(key, std::span(effect).subspan(2));
  if (hash->empty()) {
    hash = nullptr;
    db.erase_emptied(key);
  }
}

}  // namespace

void expire_some_fields(Db& db, const Key& key) {
  const Record* const record = db.find_quietly(key);
  if (record == nullptr || record->type() != Hash::kType) return;
  auto* hash = static_cast<Hash*>(record->object());
  expire(db, key, hash, {}, 1, kExpiriesPerStep);
}

Result<LiveHash> LiveHash::open(Db& db, const Key& key, std::span<const std::string_view> names, std::size_t step) {
  LiveHash live(db, key, TRY(db.object<Hash>(key)));
  const std::optional<UnixMillis> deadline = live.exists() ? live.hash_->next_deadline() : std::nullopt;
  if (!deadline || *deadline >= db.now()) [[likely]] {
    return live;
  }
  const Db::Lapsed fate = db.lapsed(key.slot);
  if (fate == Db::Lapsed::kDelete) expire(db, key, live.hash_, names, step, kExpiriesPerOpen);
  live.hiding_ = fate != Db::Lapsed::kLive;
  return live;
}

std::size_t LiveHash::size() const {
  if (hash_ == nullptr) return 0;
  return hash_->size() - (hiding_ ? hash_->count_overdue(db_->now()) : 0);
}

void LiveHash::for_each(Hash::Visitor visit) const {
  if (hash_ == nullptr) return;
  if (!hiding_) return hash_->for_each(visit);
  hash_->for_each([&](const Field& field) {
    if (!hides(field)) visit(field);
  });
}

std::uint32_t LiveHash::scan(std::uint32_t cursor, std::size_t wanted, Hash::Visitor visit) const {
  return hash_->scan(cursor, wanted, [&](const Field& field) {
    if (!hides(field)) visit(field);
  });
}

void LiveHash::draw(Random& random, std::size_t count, Hash::Visitor visit) const {
  // Where most draws would miss, one pass to gather the visible fields costs less.
  if (hiding_ && 2 * size() < hash_->size()) {
    std::vector<Field> visible;
    for_each([&](const Field& field) { visible.push_back(field); });
    for (; count > 0; --count) visit(visible[random.below(visible.size())]);
  }
  while (count > 0) {
    hash_->draw(random, count, [&](const Field& field) {
      if (hides(field)) return;
      --count;
      visit(field);
    });
  }
}

}  // namespace redoubt::server
