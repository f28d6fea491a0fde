#include "server/features/types/hash/hash.h"

#include "server/features/types/collection/limits.h"
#include "server/features/types/collection/packed_members.h"
#include "server/features/types/hash/field_table.h"

namespace redoubt::server {
namespace {

constexpr std::int64_t kPackedWithoutDeadline = 0;

Field field_of(const StoredField* stored) { return {stored->name(), stored->value(), stored->deadline()}; }

}  // namespace

Hash::Hash() = default;
Hash::~Hash() = default;

Hash::Hash(Listpack distinct_pairs) {
  form_.assign(std::move(distinct_pairs));
  if (!within_limits(pack(), 2, 2, packing_limits.hash)) form_.assign(BoxedTable(copy_to_table()));
}

std::size_t Hash::size() const { return table() != nullptr ? table()->fields().size() : pack().size() / stride(); }

Field Hash::field_at(Listpack::Iterator at) const {
  Field field{.name = at.take(), .value = *at};
  if (pairs() != nullptr) return field;
  if (const std::int64_t millis = (*++at).integer(); millis != kPackedWithoutDeadline)
    field.deadline = unix_millis(millis);
  return field;
}

std::optional<Field> Hash::find(std::string_view name) const {
  if (const FieldTable* large = table()) {
    const StoredField* const stored = large->fields().find(name);
    return stored != nullptr ? std::optional(field_of(stored)) : std::nullopt;
  }
  const auto at = pack().find(name, stride());
  return at != pack().end() ? std::optional(field_at(at)) : std::nullopt;
}

std::optional<Field> Hash::first_to_expire() const {
  if (const FieldTable* large = table()) {
    const StoredField* const stored = large->first_to_expire();
    return stored != nullptr ? std::optional(field_of(stored)) : std::nullopt;
  }
  if (pairs() != nullptr || pack().empty()) return std::nullopt;
  const Field first = field_at(pack().begin());
  return first.deadline ? std::optional(first) : std::nullopt;
}

std::size_t Hash::count_overdue(UnixMillis now) const {
  if (const FieldTable* large = table()) return large->count_overdue(now);
  std::size_t count = 0;
  for (auto at = pack().begin(); at != pack().end() && field_at(at).overdue(now); at = at.next(stride())) ++count;
  return count;
}

std::optional<UnixMillis> Hash::next_deadline() const {
  const std::optional<Field> first = first_to_expire();
  return first ? first->deadline : std::nullopt;
}

std::unique_ptr<FieldTable> Hash::copy_to_table() const {
  auto large = std::make_unique<FieldTable>();
  for_each([&](const Field& field) { large->set(field.name.text(), field.value.text(), field.deadline); });
  return large;
}

void Hash::expect(std::size_t fields) {
  if (table() == nullptr && !packing_limits.hash.allow_count(fields)) form_.assign(BoxedTable(copy_to_table()));
}

void Hash::widen_to_triples() {
  auto triples = std::make_unique<Listpack>();
  for_each([&](const Field& field) { triples->append({field.name, field.value, kPackedWithoutDeadline}); });
  form_.assign(BoxedTriples(std::move(triples)));
}

void Hash::insert_triple(std::string_view name, std::string_view value, std::optional<UnixMillis> deadline) {
  auto at = deadline ? pack().begin() : pack().end();
  for (; at != pack().end(); at = at.next(3)) {
    const std::optional<UnixMillis> other = field_at(at).deadline;
    if (!other || *other >= *deadline) break;
  }
  pack().insert(at, {name, value, deadline ? count_of(*deadline) : kPackedWithoutDeadline});
}

bool Hash::set(std::string_view name, std::string_view value, std::optional<UnixMillis> deadline) {
  const PackingLimits::Listpacked limits = packing_limits.hash;
  if (table() == nullptr &&
      !(limits.allow_value(std::max(name.size(), value.size())) && pack().fits(name.size() + value.size()))) {
    form_.assign(BoxedTable(copy_to_table()));
  }
  if (FieldTable* large = table()) return large->set(name, value, deadline);

  if (deadline && pairs() != nullptr) widen_to_triples();
  const auto at = pack().find(name, stride());
  const bool is_new = at == pack().end();
  if (!is_new && (pairs() != nullptr || field_at(at).deadline == deadline)) {
    pack().replace(at.next(), value);
    return false;
  }
  if (!is_new) pack().erase(at, 3);
  pairs() != nullptr ? pack().append({name, value}) : insert_triple(name, value, deadline);
  expect(size());
  return is_new;
}

void Hash::set_deadline(std::string_view name, std::optional<UnixMillis> deadline) {
  const Element value = find(name)->value;
  table() != nullptr ? table()->set(name, value.bytes(), deadline) : set(name, value.string(), deadline);
}

bool Hash::erase(std::string_view name) {
  if (FieldTable* large = table()) return large->erase(name);
  const auto at = pack().find(name, stride());
  if (at == pack().end()) return false;
  pack().erase(at, stride());
  return true;
}

void Hash::for_each(Visitor visit) const {
  if (const FieldTable* large = table()) {
    return large->fields().for_each([&](const StoredField* stored) { visit(field_of(stored)); });
  }
  for (auto at = pack().begin(), end = pack().end(); at != end; at = at.next(stride())) visit(field_at(at));
}

std::uint32_t Hash::scan(std::uint32_t cursor, std::size_t wanted, Visitor visit) const {
  if (const FieldTable* large = table()) {
    return large->fields().scan_some(cursor, wanted, [&](const StoredField* stored) { visit(field_of(stored)); });
  }
  for_each(visit);
  return 0;
}

void Hash::draw(Random& random, std::size_t count, Visitor visit) const {
  if (const FieldTable* large = table()) {
    for (; count > 0; --count) visit(field_of(large->fields().random(random)));
  } else {
    draw_positions(pack(), stride(), random, count, [&](Listpack::Iterator at) { visit(field_at(at)); });
  }
}

std::string_view Hash::encoding() const {
  if (table() != nullptr) return "hashtable";
  return pairs() != nullptr ? "listpack" : "listpackex";
}

std::size_t Hash::memory_usage(std::size_t /*samples*/) const {
  if (const FieldTable* large = table()) return sizeof *this + large->memory_usage();
  return sizeof *this + (pairs() != nullptr ? 0 : sizeof(Listpack)) + pack().allocated_bytes();
}

std::unique_ptr<Object> Hash::clone() const {
  auto copy = std::make_unique<Hash>();
  if (table() != nullptr) {
    copy->form_.assign(BoxedTable(copy_to_table()));
  } else if (pairs() != nullptr) {
    copy->form_.assign(pack());
  } else {
    copy->form_.assign(BoxedTriples(std::make_unique<Listpack>(pack())));
  }
  return copy;
}

const UntypedIndex* Hash::prefetch() const {
  if (const Listpack* pack = pairs()) pack->prefetch();
  return table() != nullptr ? &table()->fields().untyped() : nullptr;
}

std::uint32_t Hash::compact(std::uint32_t cursor) {
  if (table() != nullptr) return table()->compact(cursor);
  pack().compact();
  return 0;
}

}  // namespace redoubt::server
