#include "common/topology/table.h"

#include <gtest/gtest.h>

#include <map>

#include "common/base/random.h"

namespace redoubt::topology {
namespace {

struct NumberedRow {
  int id = 0;
  int value = 0;

  int key() const { return id; }
  bool operator==(const NumberedRow&) const = default;
};

struct TableAndModel {
  Table<NumberedRow> table;
  std::map<int, int> model;
};

std::map<int, int> rows_of(const Table<NumberedRow>& table) {
  std::map<int, int> rows;
  for (const NumberedRow& row : table) {
    EXPECT_TRUE(rows.empty() || rows.rbegin()->first < row.id);
    rows[row.id] = row.value;
  }
  EXPECT_EQ(table.size(), rows.size());
  return rows;
}

void edit_at_random(TableAndModel& each, Random& random) {
  const int key = static_cast<int>(random.below(400));
  const int value = static_cast<int>(random.below(3));
  if (const std::uint64_t choice = random.below(100); choice < 70) {
    each.table.put({key, each.model[key] = value});
  } else if (choice < 99) {
    NumberedRow* row = each.table.edit(key);
    ASSERT_EQ(row != nullptr, each.model.contains(key));
    if (row != nullptr) row->value = each.model[key] = value;
  } else {
    for (int gone = key; gone < key + 90; ++gone) {
      each.table.erase(gone);
      each.model.erase(gone);
    }
  }
}

TEST(Table, CopiesAreIndependentAndTheirDifferencesAreExact) {
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Random random(seed);
    std::vector<TableAndModel> copies(4);
    for (int round = 0; round < 100; ++round) {
      TableAndModel& edited = copies[random.below(4)] = copies[random.below(4)];
      for (std::uint64_t edits = random.below(40); edits > 0; --edits) edit_at_random(edited, random);
      for (const TableAndModel& base : copies) {
        ASSERT_EQ(rows_of(base.table), base.model);
        ASSERT_EQ(edited.table == base.table, edited.model == base.model);
        std::vector<int> removed;
        const Table<NumberedRow> changed = edited.table.changed_since(base.table, removed);
        for (const NumberedRow& row : changed)
          ASSERT_TRUE(!base.model.contains(row.id) || base.model.at(row.id) != row.value);
        Table<NumberedRow> rebuilt = base.table;
        rebuilt.update(changed, removed);
        ASSERT_EQ(rows_of(rebuilt), edited.model);
      }
    }
  }
}

}  // namespace
}  // namespace redoubt::topology
