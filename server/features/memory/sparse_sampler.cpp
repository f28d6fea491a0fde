#include "server/features/memory/sparse_sampler.h"

#include <algorithm>

namespace redoubt::server {
namespace {

constexpr std::size_t kSparseBelowOneIn = 32;
constexpr std::size_t kKeysInStep = 128;
constexpr std::size_t kEnoughNames = 512;  // Those that the policy spares stay in the list, and dilute it.
constexpr std::size_t kMostNames = 1024;

}  // namespace

bool SparseSampler::suits(const KeyTable& table) {
  return table.volatile_size() > 0 && table.volatile_size() < table.size() / kSparseBelowOneIn;
}

bool SparseSampler::search(const KeyTable& table, Random& random) {
  std::size_t passed = 0;
  do {
    cursor_ = table.scan(cursor_, [&](const Record* record) {
      ++passed;
      if (!record->expiry()) return;
      (names_.size() < kMostNames ? names_.emplace_back() : names_[random.below(kMostNames)]) = record->name();
    });
  } while (cursor_ != 0 && passed < kKeysInStep);
  return names_.size() >= std::min(kEnoughNames, table.volatile_size() - table.volatile_size() / 4);
}

const Record* SparseSampler::draw(const KeyTable& table, Random& random) {
  while (!names_.empty()) {
    std::string& name = names_[random.below(names_.size())];
    if (const Record* record = table.find(Key(name)); record != nullptr && record->expiry()) return record;
    name.swap(names_.back());
    names_.pop_back();
  }
  return nullptr;
}

}  // namespace redoubt::server
