// Rows sorted by their key(). Copies of a table share their rows, so copying and comparing cost a pointer a row.
#pragma once

#include <algorithm>
#include <iterator>
#include <memory>
#include <type_traits>
#include <vector>

namespace redoubt::topology {

template <typename Row>
class Table {
 public:
  using Key = std::remove_cvref_t<decltype(std::declval<const Row&>().key())>;
  using Shared = std::shared_ptr<const Row>;

  class Iterator {
   public:
    using iterator_category = std::forward_iterator_tag;
    using value_type = Row;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    explicit Iterator(const Shared* at) : at_(at) {}
    const Row& operator*() const { return **at_; }
    const Row* operator->() const { return at_->get(); }
    Iterator& operator++() {
      ++at_;
      return *this;
    }
    Iterator operator++(int) { return Iterator(at_++); }
    bool operator==(const Iterator&) const = default;

   private:
    const Shared* at_ = nullptr;
  };

  Iterator begin() const { return Iterator(rows_.data()); }
  Iterator end() const { return Iterator(rows_.data() + rows_.size()); }
  std::size_t size() const { return rows_.size(); }
  bool empty() const { return rows_.empty(); }
  const Row& front() const { return *rows_.front(); }
  const Row& back() const { return *rows_.back(); }

  const Row* find(const Key& key) const {
    const std::size_t at = place_of(key);
    return holds(at, key) ? rows_[at].get() : nullptr;
  }

  // The row, now this table's own; null if absent. Earlier pointers from find() go stale, those from edit() do not.
  Row* edit(const Key& key) {
    const std::size_t at = place_of(key);
    if (!holds(at, key)) return nullptr;
    if (rows_[at].use_count() > 1) rows_[at] = std::make_shared<Row>(*rows_[at]);
    return const_cast<Row*>(rows_[at].get());
  }

  void put(Row row) { share(std::make_shared<Row>(std::move(row))); }

  void erase(const Key& key) {
    const std::size_t at = place_of(key);
    if (holds(at, key)) rows_.erase(rows_.begin() + static_cast<std::ptrdiff_t>(at));
  }

  // The rows that `base` lacks or holds differently; the keys that only `base` has are appended to `removed`.
  Table changed_since(const Table& base, std::vector<Key>& removed) const {
    Table changed;
    auto old = base.rows_.begin();
    for (const Shared& row : rows_) {
      while (old != base.rows_.end() && *old != row && (*old)->key() < row->key()) removed.push_back((*old++)->key());
      const bool existed = old != base.rows_.end() && (*old == row || (*old)->key() == row->key());
      if (!existed || !same(*old, row)) changed.rows_.push_back(row);
      if (existed) ++old;
    }
    while (old != base.rows_.end()) removed.push_back((*old++)->key());
    return changed;
  }

  // The inverse of changed_since().
  void update(const Table& changed, const std::vector<Key>& removed) {
    for (const Key& key : removed) erase(key);
    for (const Shared& row : changed.rows_) share(row);
  }

  bool operator==(const Table& other) const {
    return std::equal(rows_.begin(), rows_.end(), other.rows_.begin(), other.rows_.end(), same);
  }

 private:
  static bool same(const Shared& a, const Shared& b) { return a == b || *a == *b; }
  bool holds(std::size_t at, const Key& key) const { return at < rows_.size() && rows_[at]->key() == key; }

  std::size_t place_of(const Key& key) const {
    const auto before = [&](const Shared& row) { return row->key() < key; };
    return static_cast<std::size_t>(std::partition_point(rows_.begin(), rows_.end(), before) - rows_.begin());
  }

  void share(Shared row) {
    const std::size_t at = place_of(row->key());
    if (holds(at, row->key())) {
      rows_[at] = std::move(row);
    } else {
      rows_.insert(rows_.begin() + static_cast<std::ptrdiff_t>(at), std::move(row));
    }
  }

  std::vector<Shared> rows_;
};

}  // namespace redoubt::topology
