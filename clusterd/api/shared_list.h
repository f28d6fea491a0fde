// A list of JSON objects under one key of the store, which any number of daemons may change.
// - Edits that wait are applied together, in one compare-and-swap, and again if another daemon got there first.
// - items() is the list as last read or written, or with follow() as last announced.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "clusterd/api/json.h"
#include "clusterd/api/problem.h"
#include "clusterd/fleet/record_store.h"

namespace redoubt::clusterd {

class SharedList {
 public:
  using Edit = std::function<Outcome(json::array&)>;  // Must leave the list alone if it fails.
  using Done = std::function<void(Outcome)>;

  SharedList(RecordStore& store, std::string key) : store_(store), key_(std::move(key)) {}

  const json::array& items() const { return items_; }
  void follow();
  void refresh(Done done) { update(nullptr, std::move(done)); }
  void update(Edit edit, Done done);

 private:
  struct Task {
    Edit edit;
    Done done;
    Outcome outcome;
  };

  void remember(std::uint64_t version, json::array items);
  void attempt(int attempts_left);
  void apply(const Record& record, int attempts_left);
  void finish(const Outcome& outcome);

  RecordStore& store_;
  std::string key_;
  json::array items_;
  std::uint64_t version_ = 0;  // `items_` is at least as new as this.
  std::vector<Task> running_;
  std::vector<Task> waiting_;
};

// Drops items from the front until the rest are few and small enough.
void keep_newest(json::array& items, std::size_t most_items);

}  // namespace redoubt::clusterd
