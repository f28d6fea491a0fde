#include "server/features/types/stream/entry_log.h"

#include <absl/container/inlined_vector.h>

namespace redoubt::server::stream {
namespace {

using Position = Listpack::Iterator;

constexpr std::int64_t kDeleted = 1;
constexpr std::int64_t kSharesNames = 2;

std::uint64_t take_number(Position& at) { return static_cast<std::uint64_t>(at.take().integer()); }

struct Slot {
  Entry entry;
  bool deleted;
};

class NodeView {
 public:
  NodeView(Id base, const Listpack& node) : base_(base), node_(node) {
    Position at = node.begin();
    live = take_number(at);
    deleted = take_number(at);
    name_count_ = take_number(at);
    names_ = at;
  }

  Position begin() const { return names_.next(name_count_ + 1); }
  Position end() const { return node_.end(); }

  Slot read(Position at) const {
    const std::uint64_t flags = take_number(at);
    const Id id{base_.ms + take_number(at), base_.sequence + take_number(at)};
    const bool shares_names = flags & kSharesNames;
    const std::size_t field_count = shares_names ? name_count_ : take_number(at);
    return {{id, field_count, shares_names, names_, at}, (flags & kDeleted) != 0};
  }
  static Position after(const Entry& entry) {
    return entry.fields.next(entry.field_count * (entry.shares_names ? 1 : 2) + 1);
  }
  static Position before(Position at) {
    --at;
    return at.previous(static_cast<std::size_t>((*at).integer()));
  }
  Id last_id() const { return read(before(end())).entry.id; }
  Id last_live_id() const {
    for (Position at = before(end());; at = before(at)) {
      if (const Slot slot = read(at); !slot.deleted) return slot.entry.id;
    }
  }

  bool has_names_of(std::span<const std::string_view> fields) const {
    if (fields.size() != 2 * name_count_) return false;
    Position name = names_;
    for (std::size_t i = 0; i < fields.size(); i += 2) {
      if (name.take().text().view() != fields[i]) return false;
    }
    return true;
  }

  std::uint64_t live;
  std::uint64_t deleted;

 private:
  Id base_;
  const Listpack& node_;
  std::size_t name_count_;
  Position names_;
};

// Flags are one byte, changed in place so that every position in the node stays valid.
void mark_deleted(Listpack& node, Position entry) {
  const_cast<char&>(node.bytes()[node.offset_of(entry)]) |= kDeleted;
}

void store_counts(Listpack& node, std::uint64_t live, std::uint64_t deleted) {
  const Element counts[] = {live, deleted};
  node.splice(node.begin(), 2, counts);
}

// The node that would hold `id`, or else the first.
template <typename Nodes>
auto node_for(Nodes& nodes, Id id) {
  auto node = nodes.upper_bound(id);
  return node == nodes.begin() ? node : --node;
}

bool is_full(const EntryLog::Nodes::value_type& node, std::span<const std::string_view> fields, NodeLimits limits) {
  std::size_t bytes = node.second.byte_size();
  for (const std::string_view text : fields) bytes += text.size();
  if (bytes >= Listpack::kMostBytes || (limits.bytes > 0 && bytes >= static_cast<std::size_t>(limits.bytes)))
    return true;
  const NodeView view(node.first, node.second);
  return limits.entries > 0 && view.live + view.deleted >= static_cast<std::uint64_t>(limits.entries);
}

// Reads a node that nothing is known about. After a failure every number is zero.
class NodeChecker {
 public:
  explicit NodeChecker(const Listpack& node) : node_(node), at_(node.begin()) {}

  bool ok() const { return ok_; }
  bool more() const { return ok_ && at_ != node_.end(); }
  void require(bool condition) { ok_ = ok_ && condition; }
  std::uint64_t number() {
    require(more() && (*at_).is_integer());
    return ok_ ? take_number(at_) : 0;
  }
  std::uint64_t small_number() {
    const Position start = at_;
    const std::uint64_t value = number();
    require(node_.offset_of(at_) - node_.offset_of(start) == 2);
    return value;
  }
  void skip(std::uint64_t elements) {
    for (; elements > 0 && more(); --elements) ++at_;
    require(elements == 0);
  }

 private:
  const Listpack& node_;
  Position at_;
  bool ok_ = true;
};

}  // namespace

void EntryLog::append(Id id, std::span<const std::string_view> fields, NodeLimits limits) {
  const std::size_t field_count = fields.size() / 2;
  absl::InlinedVector<Element, 32> elements;
  if (nodes_.empty() || is_full(*nodes_.rbegin(), fields, limits)) {
    elements = {0, 0, field_count};
    for (std::size_t i = 0; i < fields.size(); i += 2) elements.emplace_back(fields[i]);
    elements.emplace_back(0);
    Listpack& fresh = nodes_.emplace_hint(nodes_.end(), id, Listpack())->second;
    fresh.splice(fresh.end(), 0, elements);
  }
  auto& [base, node] = *nodes_.rbegin();
  const NodeView view(base, node);
  const bool shares_names = view.has_names_of(fields);
  elements = {shares_names ? kSharesNames : 0, id.ms - base.ms, id.sequence - base.sequence};
  if (!shares_names) elements.emplace_back(field_count);
  for (std::size_t i = shares_names ? 1 : 0; i < fields.size(); i += shares_names ? 2 : 1) {
    elements.emplace_back(fields[i]);
  }
  elements.emplace_back(elements.size());
  node.splice(node.end(), 0, elements);
  node.replace(node.begin(), view.live + 1);
  if (size_++ == 0) first_id_ = id;
}

Status EntryLog::adopt(Id base, Listpack node) {
  NodeChecker check(node);
  const std::uint64_t live = check.number();
  const std::uint64_t deleted = check.number();
  const std::uint64_t name_count = check.number();
  check.skip(name_count);
  check.require(check.number() == 0 && check.more());

  // Nodes are found by their ids, so no live entry may stray outside its node's span.
  Id floor = base;
  check.require(empty() || base > back()->id);
  std::uint64_t counted[2] = {};
  while (check.more()) {
    const std::uint64_t flags = check.small_number();
    const Id id{base.ms + check.number(), base.sequence + check.number()};
    const std::uint64_t field_count = flags & kSharesNames ? name_count : check.number();
    const std::uint64_t elements = flags & kSharesNames ? field_count : 2 * field_count;
    check.skip(elements);
    check.require(check.number() == elements + (flags & kSharesNames ? 3 : 4));
    check.require(flags <= (kDeleted | kSharesNames) && field_count > 0 && field_count <= elements);
    if (!(flags & kDeleted)) {
      check.require(counted[0] == 0 ? id >= floor && id > Id::min() : id > floor);
      floor = id;
    }
    ++counted[flags & kDeleted];
  }
  if (!check.ok() || counted[0] != live || counted[1] != deleted) return error("a stream node is malformed");
  if (live == 0) return {};

  nodes_.emplace_hint(nodes_.end(), base, std::move(node));
  size_ += live;
  if (size_ == live) find_first_id();
  return {};
}

bool EntryLog::erase(Id id) {
  if (empty()) return false;
  const auto node = node_for(nodes_, id);
  const NodeView view(node->first, node->second);
  for (Position at = view.begin(); at != view.end();) {
    const auto [entry, deleted] = view.read(at);
    if (deleted || entry.id < id) {
      at = NodeView::after(entry);
      continue;
    }
    if (entry.id > id) return false;
    if (view.live == 1) {
      nodes_.erase(node);
    } else {
      mark_deleted(node->second, at);
      store_counts(node->second, view.live - 1, view.deleted + 1);
    }
    --size_;
    if (id == first_id_) find_first_id();
    return true;
  }
  return false;
}

Trimmed EntryLog::trim(const Trim& rule, std::optional<MayRemove> may_remove) {
  Trimmed trimmed;
  const auto is_excess = [&](Id id) { return rule.max_length ? size_ > *rule.max_length : id < rule.min_id; };
  for (auto node = nodes_.begin(); node != nodes_.end() && is_excess(node->first);) {
    auto& [base, packed] = *node;
    const NodeView view(base, packed);
    if (rule.limit > 0 && trimmed.count + view.live > rule.limit) break;
    const bool all_excess = rule.max_length ? size_ - view.live >= *rule.max_length
                                            : view.last_id() < rule.min_id && view.last_live_id() < rule.min_id;
    if (!may_remove && !all_excess && rule.approximate) break;

    std::uint64_t removed = 0;
    if (!may_remove && all_excess) {
      removed = view.live;
      size_ -= removed;
      trimmed.through = view.last_live_id();
    } else {
      for (Position at = view.begin(); at != view.end();) {
        const auto [entry, deleted] = view.read(at);
        if (!deleted && !is_excess(entry.id)) break;
        if (!deleted && (!may_remove || (*may_remove)(entry.id))) {
          mark_deleted(packed, at);
          ++removed;
          --size_;
          trimmed.through = entry.id;
        }
        at = NodeView::after(entry);
      }
    }
    trimmed.count += removed;
    if (removed == view.live) {
      node = nodes_.erase(node);
    } else {
      if (removed > 0) store_counts(packed, view.live - removed, view.deleted + removed);
      ++node;
    }
    if (!all_excess) break;
  }
  if (trimmed.count > 0) find_first_id();
  return trimmed;
}

void EntryLog::scan(Id first, Id last, Visit visit) const {
  for (auto node = node_for(nodes_, first); node != nodes_.end() && node->first <= last; ++node) {
    const NodeView view(node->first, node->second);
    for (Position at = view.begin(); at != view.end();) {
      const auto [entry, deleted] = view.read(at);
      if (!deleted && entry.id >= first && (entry.id > last || !visit(entry))) return;
      at = NodeView::after(entry);
    }
  }
}

void EntryLog::scan_backwards(Id first, Id last, Visit visit) const {
  for (auto node = std::make_reverse_iterator(nodes_.upper_bound(last)); node != nodes_.rend(); ++node) {
    const NodeView view(node->first, node->second);
    for (Position at = view.end(), begin = view.begin(); at != begin;) {
      at = NodeView::before(at);
      const auto [entry, deleted] = view.read(at);
      if (!deleted && entry.id <= last && (entry.id < first || !visit(entry))) return;
    }
  }
}

std::optional<Entry> EntryLog::find(Id id) const {
  std::optional<Entry> found;
  scan(id, id, [&](const Entry& entry) { return found = entry, false; });
  return found;
}

std::optional<Entry> EntryLog::back() const {
  std::optional<Entry> found;
  scan_backwards(Id::min(), Id::max(), [&](const Entry& entry) { return found = entry, false; });
  return found;
}

void EntryLog::find_first_id() {
  first_id_ = Id::min();
  scan(Id::min(), Id::max(), [&](const Entry& entry) { return first_id_ = entry.id, false; });
}

}  // namespace redoubt::server::stream
