#include "sentinel/store/etcd_layout.h"

#include "common/base/text.h"
#include "sentinel/messages/codec.h"

namespace redoubt::sentinel {
namespace {

// By default etcd takes 1.5 MB in a request. A fold is smaller, since a failover may have to wait for it.
constexpr std::size_t kBytesInTransaction = 1024 * 1024;
constexpr std::size_t kBytesInFold = 128 * 1024;
constexpr std::size_t kWritesInTransaction = 3000;
static_assert(kWritesInTransaction < etcd::kMostWrites);

template <typename Visit>
void for_each_table(Visit visit) {
  visit("groups/", &Topology::groups);
  visit("clusters/", &Topology::clusters);
  visit("jobs/", &Topology::jobs);
  visit("events/", &Topology::history);
}

std::string spelt(const std::string& name) { return name; }
std::string spelt(const JobId& id) { return id.text; }
std::string spelt(EventId id) { return std::to_string(number(id)); }

template <typename Row>
Status read_row(Table<Row>& table, std::string_view name, std::string_view text) {
  using Key = typename Table<Row>::Key;
  Key key{};
  if constexpr (std::is_enum_v<Key>) {
    key = Key{static_cast<std::uint64_t>(parse_integer(name).value_or(0))};
  } else {
    key = Key{std::string(name)};
  }
  if (spelt(key) != name) return {};
  if (text.empty()) {
    table.erase(key);
    return {};
  }
  Row row = TRY(decode_row<Row>(text));
  if (row.key() != key) return error("the row {} is under another's key", escape_controls(name));
  // An equal row stays shared with the copies of the table.
  if (const Row* known = table.find(key); known == nullptr || *known != row) table.put(std::move(row));
  return {};
}

std::size_t count_rows(const Topology& topology) {
  std::size_t count = 0;
  for_each_table([&](std::string_view, auto table) { count += (topology.*table).size(); });
  return count;
}

std::size_t bytes_in(const EtcdLayout::Writes& writes) {
  constexpr std::size_t kOverhead = 32;
  std::size_t bytes = 0;
  for (const etcd::Write& write : writes)
    bytes += kOverhead + write.key.size() + (write.value ? write.value->size() : 0);
  return bytes;
}

// Gathers writes into as few transactions as hold them.
struct Packer {
  std::size_t most_bytes;
  std::vector<EtcdLayout::Writes> packed;
  std::size_t bytes = 0;

  void add(EtcdLayout::Writes together) {
    const std::size_t size = bytes_in(together);
    if (packed.empty() || bytes + size > most_bytes || packed.back().size() >= kWritesInTransaction) {
      packed.emplace_back();
      bytes = 0;
    }
    bytes += size;
    std::ranges::move(together, std::back_inserter(packed.back()));
  }
};

}  // namespace

std::string_view EtcdLayout::value_of(const std::string& key) const {
  const auto found = values_.find(key);
  return found != values_.end() ? std::string_view(found->second) : "";
}

void EtcdLayout::note(etcd::Pair pair) {
  head_touched_ = head_touched_ || pair.key == head_;
  for (const std::string& folder : {row_key(""), staged_under(staged_)}) {
    if (pair.key.starts_with(folder)) touched_.insert(pair.key.substr(folder.size()));
  }
  bytes_ += (pair.value ? pair.value->size() : 0) - value_of(pair.key).size();
  pair.value ? void(values_[pair.key] = std::move(*pair.value)) : void(values_.erase(pair.key));
}

void EtcdLayout::touch_staged() {
  const std::string folder = staged_under(staged_);
  for (auto key = values_.lower_bound(folder); key != values_.end() && key->first.starts_with(folder); ++key) {
    touched_.insert(key->first.substr(folder.size()));
  }
}

Status EtcdLayout::read() {
  const std::string_view index = value_of(head_ + "/index");
  const std::size_t space = std::min(index.size(), index.find(' '));
  row_count_ = index.substr(0, space);
  if (const std::string_view staged = index.substr(std::min(index.size(), space + 1)); staged != staged_) {
    touch_staged();
    staged_ = staged;
    touch_staged();
  }
  if (head_touched_) {
    const Topology head = values_.contains(head_) ? TRY(decode_topology(value_of(head_))) : Topology{};
    // By way of a patch, so that the unchanged rows of format 1 stay shared.
    topology_ = head.is_upgraded() || topology_.version == Version{}
                    ? head
                    : TRY(patched(topology_, difference(topology_, head)));
    head_touched_ = false;
  }
  for (; !touched_.empty(); touched_.erase(touched_.begin())) {
    const std::string& row = *touched_.begin();
    const std::string staged = staged_under(staged_) + row;
    const std::string_view text = value_of(values_.contains(staged) ? staged : row_key(row));
    Status taken;
    for_each_table([&](std::string_view folder, auto table) {
      if (row.starts_with(folder)) taken = read_row(rows_.*table, std::string_view(row).substr(folder.size()), text);
    });
    if (!taken) return taken;
  }
  if (topology_.is_upgraded() && !topology_.fleet.empty()) {
    for_each_table([&](std::string_view, auto table) { topology_.*table = rows_.*table; });
  }
  return {};
}

bool EtcdLayout::lacks_rows() const {
  return topology_.is_upgraded() && !topology_.fleet.empty() && std::to_string(count_rows(rows_)) != row_count_;
}

bool EtcdLayout::is_uncommitted(const std::string& key) const {
  return key.starts_with(head_ + "/staged/") && !key.starts_with(staged_under(staged_)) && values_.contains(key);
}

EtcdLayout::Writes EtcdLayout::changed_rows(const Topology& next) const {
  Writes rows;
  for_each_table([&](const std::string& folder, auto table) {
    std::vector<typename std::remove_cvref_t<decltype(next.*table)>::Key> removed;
    for (const auto& row : (next.*table).changed_since(rows_.*table, removed)) {
      rows.push_back({folder + spelt(row.key()), encode_row(row)});
    }
    for (const auto& key : removed) rows.push_back({folder + spelt(key)});
  });
  return rows;
}

std::vector<EtcdLayout::Writes> EtcdLayout::folds(std::size_t most_bytes, std::size_t most) const {
  Packer packer{most_bytes};
  const std::string folder = staged_under(staged_);
  for (auto next = values_.lower_bound(folder); next != values_.end() && next->first.starts_with(folder); ++next) {
    const auto& [key, value] = *next;
    packer.add({{row_key(key.substr(folder.size())), value.empty() ? std::nullopt : std::optional(value)}, {key}});
    if (packer.packed.size() <= most) continue;
    packer.packed.pop_back();
    break;
  }
  return std::move(packer.packed);
}

EtcdLayout::Writes EtcdLayout::next_fold() const {
  std::vector<Writes> first = folds(kBytesInFold, 1);
  return first.empty() ? Writes() : std::move(first.front());
}

void EtcdLayout::add_commit(Writes& writes, const Topology& next, const std::string& staged) const {
  // Any other staged rows were conditional on the head that is replaced now, so they can never count.
  const etcd::Span all = etcd::starting_with(head_ + "/staged/");
  const etcd::Span kept = etcd::starting_with(staged_under(staged));
  for (const etcd::Span& span : {etcd::Span{all.from, kept.from}, etcd::Span{kept.until, all.until}}) {
    const auto first = values_.lower_bound(span.from);
    if (first != values_.end() && first->first < span.until) writes.push_back({.key = span.from, .until = span.until});
  }
  Topology head = next;
  for_each_table([&](std::string_view, auto table) { head.*table = {}; });
  writes.push_back({head_ + "/index", fmt::format("{} {}", count_rows(next), staged)});
  writes.push_back({head_, encode(head)});
}

std::vector<EtcdLayout::Writes> EtcdLayout::plan(const Topology& next, const std::string& id) const {
  if (!next.is_upgraded()) return {Writes{{head_, encode(next)}}};
  Writes rows = changed_rows(next);
  Writes direct;
  for (const etcd::Write& row : rows) {
    direct.push_back({row_key(row.key), row.value});
    if (const std::string staged = staged_under(staged_) + row.key; values_.contains(staged))
      direct.push_back({staged});
  }
  add_commit(direct, next, staged_);
  if (direct.size() <= kWritesInTransaction && bytes_in(direct) <= kBytesInTransaction) return {std::move(direct)};

  // The index names one id, so the rows of the last one are folded in first.
  std::vector<Writes> transactions = folds(kBytesInTransaction, values_.size());
  Packer packer{kBytesInTransaction};
  for (etcd::Write& row : rows) packer.add({{staged_under(id) + row.key, std::move(row.value).value_or("")}});
  Writes commit;
  add_commit(commit, next, id);
  packer.add(std::move(commit));
  std::ranges::move(packer.packed, std::back_inserter(transactions));
  return transactions;
}

}  // namespace redoubt::sentinel
