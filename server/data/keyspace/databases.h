// A node's numbered databases, and the changes that affect many keys at once. None of these is replicated by itself.
#pragma once

#include <vector>

#include "server/data/keyspace/context.h"

namespace redoubt::server {

class Databases {
 public:
  explicit Databases(KeyspaceContext& context) : context_(context) {}

  void create(int count);
  KeyspaceContext& context() const { return context_; }
  int count() const { return static_cast<int>(dbs_.size()); }
  Db& operator[](int index) { return dbs_[index]; }
  const Keyspace& tables() const { return tables_; }

  // Without hidden slots.
  std::size_t visible_keys(int index) const;
  std::size_t total_keys() const;

  // Old keys are freed on another thread.
  void flush(int index);
  void drop_slots(const SlotMask& slots);  // From database 0.
  void replace(Keyspace loaded);           // It has count() tables.
  void swap(int first, int second);

 private:
  void exchange(int index, KeyTable table);

  KeyspaceContext& context_;
  Keyspace tables_;
  std::vector<Db> dbs_;
};

}  // namespace redoubt::server
