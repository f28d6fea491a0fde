#include "server/features/types/set/set.h"

#include "server/features/types/collection/limits.h"
#include "server/features/types/collection/member_table.h"
#include "server/features/types/collection/packed_members.h"
#include "server/features/types/collection/sized_bytes.h"

namespace redoubt::server {
namespace {

// The first byte of a block that holds just a name.
struct SetMember {
  std::string_view name() const { return sized_bytes::read(reinterpret_cast<const char*>(this)); }
  std::size_t byte_size() const { return sized_bytes::cost_of(name()); }
};

bool intset_allows(std::size_t count) {
  return count <= std::min(static_cast<std::size_t>(packing_limits.intset_entries), Intset::kMostEntries);
}

}  // namespace

struct Set::Table : MemberTable<SetMember> {
  void add(std::string_view name, std::uint64_t hash) {
    void* const block = blocks::allocate(sized_bytes::cost_of(name));
    sized_bytes::write(static_cast<char*>(block), name);
    insert(hash, static_cast<SetMember*>(block));
  }
};

Set::Set() = default;
Set::~Set() = default;

Set::Set(Listpack distinct_members) {
  form_.assign(std::move(distinct_members));
  if (!within_limits(*listpack(), 1, 1, packing_limits.set)) form_.assign(BoxedTable(copy_to_table()));
}

std::size_t Set::size() const {
  if (const Table* large = table()) return large->size();
  return intset() != nullptr ? intset()->size() : listpack()->size();
}

bool Set::contains(std::string_view member) const {
  if (const Table* large = table()) return large->find(member) != nullptr;
  if (const Listpack* pack = listpack()) return pack->find(member) != pack->end();
  const auto number = parse_integer(member);
  return number && intset()->contains(*number);
}

std::unique_ptr<Set::Table> Set::copy_to_table() const {
  auto large = std::make_unique<Table>();
  for_each([&](Element member) {
    const Element::Text name = member.text();
    large->add(name, hash_bytes(name));
  });
  return large;
}

void Set::expect(std::size_t members) {
  if (table() != nullptr || packing_limits.set.allow_count(members)) return;
  if (intset() == nullptr || !intset_allows(members)) form_.assign(BoxedTable(copy_to_table()));
}

// Leaves a listpack with room for one more member, or else a table.
void Set::make_room_for(std::string_view member) {
  const PackingLimits::Listpacked limits = packing_limits.set;
  bool stays_packed = limits.allow_count(size() + 1) && limits.allow_value(member.size());
  if (stays_packed && intset() != nullptr) {
    Listpack pack;
    for_each([&](Element number) { pack.push_back(number); });
    stays_packed = within_limits(pack, 1, 1, limits);
    form_.assign(std::move(pack));
  }
  if (!stays_packed || !listpack()->fits(member.size())) form_.assign(BoxedTable(copy_to_table()));
}

bool Set::insert(std::string_view member) {
  if (Intset* numbers = form_.get_if<Intset>()) {
    if (const auto number = parse_integer(member); number && (intset_allows(1) || !empty())) {
      const bool added = numbers->insert(*number);
      if (added && !intset_allows(numbers->size())) form_.assign(BoxedTable(copy_to_table()));
      return added;
    }
  }
  if (table() == nullptr) {
    if (contains(member)) return false;
    make_room_for(member);
    if (Listpack* pack = form_.get_if<Listpack>()) {
      pack->push_back(member);
      return true;
    }
  }
  const std::uint64_t hash = hash_bytes(member);
  if (table()->find(member, hash) != nullptr) return false;
  table()->add(member, hash);
  return true;
}

bool Set::erase(std::string_view member) {
  if (Table* large = table()) {
    const std::uint64_t hash = hash_bytes(member);
    SetMember* const found = large->find(member, hash);
    if (found != nullptr) large->destroy(hash, found);
    return found != nullptr;
  }
  if (Listpack* pack = form_.get_if<Listpack>()) {
    const auto found = pack->find(member);
    if (found == pack->end()) return false;
    pack->erase(found);
    return true;
  }
  const auto number = parse_integer(member);
  return number && form_.get_if<Intset>()->erase(*number);
}

void Set::for_each(Visitor visit) const {
  if (const Table* large = table()) {
    large->for_each([&](const SetMember* member) { visit(member->name()); });
  } else if (const Listpack* pack = listpack()) {
    for (const Element member : *pack) visit(member);
  } else {
    for (std::size_t i = 0; i < intset()->size(); ++i) visit((*intset())[i]);
  }
}

std::uint32_t Set::scan(std::uint32_t cursor, std::size_t wanted, Visitor visit) const {
  if (const Table* large = table()) {
    return large->scan_some(cursor, wanted, [&](const SetMember* member) { visit(member->name()); });
  }
  for_each(visit);
  return 0;
}

void Set::draw(Random& random, std::size_t count, Visitor visit) const {
  if (const Table* large = table()) {
    for (; count > 0; --count) visit(large->random(random)->name());
  } else if (const Listpack* pack = listpack()) {
    draw_positions(*pack, 1, random, count, [&](Listpack::Iterator at) { visit(*at); });
  } else {
    for (; count > 0; --count) visit((*intset())[random.below(size())]);
  }
}

std::string_view Set::encoding() const {
  if (table() != nullptr) return "hashtable";
  return intset() != nullptr ? "intset" : "listpack";
}

std::size_t Set::memory_usage(std::size_t /*samples*/) const {
  if (const Table* large = table()) return sizeof *this + sizeof *large + large->allocated_bytes();
  return sizeof *this + (intset() != nullptr ? intset()->allocated_bytes() : listpack()->allocated_bytes());
}

std::unique_ptr<Object> Set::clone() const {
  auto copy = std::make_unique<Set>();
  if (table() != nullptr) {
    copy->form_.assign(BoxedTable(copy_to_table()));
  } else {
    intset() != nullptr ? copy->form_.assign(*intset()) : copy->form_.assign(*listpack());
  }
  return copy;
}

const UntypedIndex* Set::prefetch() const {
  if (const Listpack* pack = listpack()) pack->prefetch();
  return table() != nullptr ? &table()->untyped() : nullptr;
}

std::uint32_t Set::compact(std::uint32_t cursor) {
  if (Listpack* pack = form_.get_if<Listpack>()) pack->compact();
  return table() != nullptr ? table()->compact(cursor, [](const SetMember&, SetMember&) {}) : 0;
}

}  // namespace redoubt::server
