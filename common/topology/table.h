// Rows sorted by their key(). Copies of a table share all that neither has changed, so a copy costs one pointer, and
// an edit or a comparison costs about as much as what differs, and a pointer for every few dozen rows.
#pragma once

#include <algorithm>
#include <iterator>
#include <memory>
#include <utility>
#include <vector>

namespace redoubt::topology {

template <typename Row>
class Table {
 public:
  using Key = std::remove_cvref_t<decltype(std::declval<const Row&>().key())>;
  using Shared = std::shared_ptr<const Row>;

  // Stays valid through edit(), but not through put() or erase().
  class Iterator {
   public:
    using iterator_category = std::forward_iterator_tag;
    using value_type = Row;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    const Row& operator*() const { return *row(); }
    const Row* operator->() const { return row().get(); }
    Iterator& operator++() {
      if (++row_ == chunk().size()) skip_chunk();
      return *this;
    }
    Iterator operator++(int) {
      const Iterator before = *this;
      ++*this;
      return before;
    }
    bool operator==(const Iterator&) const = default;

   private:
    friend class Table;

    Iterator(const Table* table, std::size_t chunk, std::size_t row) : table_(table), chunk_(chunk), row_(row) {}
    const std::vector<Shared>& chunk() const { return *(*table_->chunks_)[chunk_]; }
    const Shared& row() const { return chunk()[row_]; }
    bool begins_chunk_of(const Iterator& other) const {
      return row_ == 0 && other.row_ == 0 && &chunk() == &other.chunk();
    }
    void skip_chunk() {
      ++chunk_;
      row_ = 0;
    }

    const Table* table_ = nullptr;
    std::size_t chunk_ = 0;
    std::size_t row_ = 0;
  };

  Table() = default;
  Table(const Table&) = default;
  Table(Table&& other) noexcept : chunks_(std::move(other.chunks_)), size_(std::exchange(other.size_, 0)) {}
  Table& operator=(Table other) noexcept {
    chunks_ = std::move(other.chunks_);
    size_ = other.size_;
    return *this;
  }

  Iterator begin() const { return {this, 0, 0}; }
  Iterator end() const { return {this, empty() ? 0 : chunks_->size(), 0}; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const Row& front() const { return *begin(); }
  const Row& back() const { return *chunks_->back()->back(); }

  // The first row whose key is not below `key`.
  Iterator lower_bound(const Key& key) const {
    if (empty()) return end();
    const auto chunk = std::partition_point(chunks_->begin(), chunks_->end(),
                                            [&](const auto& each) { return each->back()->key() < key; });
    if (chunk == chunks_->end()) return end();
    const auto row =
        std::partition_point((*chunk)->begin(), (*chunk)->end(), [&](const Shared& each) { return each->key() < key; });
    return {this, static_cast<std::size_t>(chunk - chunks_->begin()),
            static_cast<std::size_t>(row - (*chunk)->begin())};
  }

  const Row* find(const Key& key) const {
    const Iterator at = lower_bound(key);
    return holds(at, key) ? &*at : nullptr;
  }

  // The row, now this table's own; null if absent. Earlier pointers from find() go stale, those from edit() do not.
  Row* edit(const Key& key) {
    const Iterator at = lower_bound(key);
    if (!holds(at, key)) return nullptr;
    Shared& row = own_chunk(at.chunk_)[at.row_];
    if (row.use_count() > 1) row = std::make_shared<Row>(*row);
    return const_cast<Row*>(row.get());
  }

  void put(Row row) { share(std::make_shared<Row>(std::move(row))); }

  void erase(const Key& key) {
    const Iterator at = lower_bound(key);
    if (!holds(at, key)) return;
    Chunk& chunk = own_chunk(at.chunk_);
    chunk.erase(nth(chunk, at.row_));
    if (chunk.empty()) chunks_->erase(nth(*chunks_, at.chunk_));
    --size_;
  }

  // The rows that `base` lacks or holds differently; the keys that only `base` has are appended to `removed`.
  Table changed_since(const Table& base, std::vector<Key>& removed) const {
    if (base.empty()) return *this;
    Table changed;
    Iterator old = base.begin();
    for (Iterator at = begin(); at != end();) {
      const bool has_old = old != base.end();
      if (has_old && at.begins_chunk_of(old)) {
        at.skip_chunk();
        old.skip_chunk();
      } else if (!has_old || (at.row() != old.row() && at->key() < old->key())) {
        changed.share((at++).row());
      } else if (at.row() != old.row() && old->key() < at->key()) {
        removed.push_back((old++)->key());
      } else {
        if (!same(at.row(), (old++).row())) changed.share(at.row());
        ++at;
      }
    }
    while (old != base.end()) removed.push_back((old++)->key());
    return changed;
  }

  // The inverse of changed_since().
  void update(const Table& changed, const std::vector<Key>& removed) {
    for (const Key& key : removed) erase(key);
    for (Iterator at = changed.begin(); at != changed.end(); ++at) share(at.row());
  }

  bool operator==(const Table& other) const {
    if (size_ != other.size_) return false;
    for (Iterator at = begin(), theirs = other.begin(); at != end();) {
      if (at.begins_chunk_of(theirs)) {
        at.skip_chunk();
        theirs.skip_chunk();
      } else if (!same((at++).row(), (theirs++).row())) {
        return false;
      }
    }
    return true;
  }

 private:
  using Chunk = std::vector<Shared>;  // Never empty.
  using Chunks = std::vector<std::shared_ptr<Chunk>>;

  static constexpr std::size_t kLongestChunk = 64;

  static bool same(const Shared& a, const Shared& b) { return a == b || *a == *b; }
  static auto nth(auto& items, std::size_t index) { return items.begin() + static_cast<std::ptrdiff_t>(index); }
  bool holds(const Iterator& at, const Key& key) const { return at != end() && at->key() == key; }

  Chunk& own_chunk(std::size_t index) {
    if (chunks_.use_count() > 1) chunks_ = std::make_shared<Chunks>(*chunks_);
    std::shared_ptr<Chunk>& chunk = (*chunks_)[index];
    if (chunk.use_count() > 1) chunk = std::make_shared<Chunk>(*chunk);
    return *chunk;
  }

  void share(Shared row) {
    if (empty()) {
      chunks_ = std::make_shared<Chunks>(1, std::make_shared<Chunk>(1, std::move(row)));
      size_ = 1;
      return;
    }
    Iterator at = lower_bound(row->key());
    if (holds(at, row->key())) {
      own_chunk(at.chunk_)[at.row_] = std::move(row);
      return;
    }
    if (at == end()) at = {this, at.chunk_ - 1, chunks_->back()->size()};
    Chunk& chunk = own_chunk(at.chunk_);
    chunk.insert(nth(chunk, at.row_), std::move(row));
    ++size_;
    if (chunk.size() <= kLongestChunk) return;
    chunks_->insert(nth(*chunks_, at.chunk_ + 1), std::make_shared<Chunk>(nth(chunk, kLongestChunk / 2), chunk.end()));
    chunk.resize(kLongestChunk / 2);
  }

  std::shared_ptr<Chunks> chunks_;
  std::size_t size_ = 0;
};

}  // namespace redoubt::topology
