#include "clusterd/api/shared_list.h"

#include <boost/json/parse.hpp>

namespace redoubt::clusterd {

namespace {

constexpr int kFormat = 1;
constexpr int kAttempts = 20;

Result<json::array> decode(const Record& record) {
  if (record.value.empty()) return json::array();
  boost::system::error_code failure;
  json::value document = json::parse(record.value, failure);
  const json::value* format = failure ? nullptr : document.find_pointer("/format", failure);
  json::value* items = failure ? nullptr : document.find_pointer("/items", failure);
  if (items == nullptr || *format != kFormat || !items->is_array()) return error("this release cannot read its format");
  return std::move(items->get_array());
}

}  // namespace

void keep_newest(json::array& items, std::size_t most_items) {
  constexpr std::size_t kMostBytes = 256 * 1024;
  std::size_t kept = 0;
  for (std::size_t bytes = 0; kept < std::min(items.size(), most_items); ++kept) {
    bytes += to_text(items[items.size() - 1 - kept]).size();
    if (bytes > kMostBytes) break;
  }
  items.erase(items.begin(), items.end() - kept);
}

void SharedList::follow() {
  store_.watch(key_, [this](const Record& record) {
    if (Result<json::array> stored = decode(record)) remember(record.version, stored.take());
  });
}

void SharedList::remember(std::uint64_t version, json::array items) {
  if (version < version_) return;
  version_ = version;
  items_ = std::move(items);
}

void SharedList::update(Edit edit, Done done) {
  waiting_.push_back({std::move(edit), std::move(done)});
  if (!running_.empty()) return;
  running_.swap(waiting_);
  attempt(kAttempts);
}

void SharedList::attempt(int attempts_left) {
  if (attempts_left == 0) return finish(unavailable(fmt::format("The {} record keeps changing; try again.", key_)));
  store_.read(key_, [this, attempts_left](Result<Record> record) {
    if (!record)
      return finish(unavailable(fmt::format("Cannot read the {} record: {}.", key_, record.error().message)));
    apply(*record, attempts_left);
  });
}

void SharedList::apply(const Record& record, int attempts_left) {
  Result<json::array> stored = decode(record);
  if (!stored) return finish(Problem{500, fmt::format("The {} record: {}.", key_, stored.error().message)});
  remember(record.version, *stored);
  json::array edited = *stored;
  for (Task& task : running_) task.outcome = task.edit ? task.edit(edited) : Outcome();
  if (edited == *stored) return finish({});

  std::string value = fmt::format(R"({{"format":{},"items":{}}})", kFormat, to_text(edited));
  store_.swap(
      key_, record.version, std::move(value),
      [this, edited, base = record.version, attempts_left](Result<bool> swapped) {
        if (!swapped) {
          return finish(unavailable(fmt::format("Cannot write the {} record: {}.", key_, swapped.error().message)));
        }
        if (!*swapped) return attempt(attempts_left - 1);
        remember(base + 1, edited);
        finish({});
      });
}

void SharedList::finish(const Outcome& outcome) {
  // While `running_` is not empty, updates made by these callbacks only join the queue.
  for (const Task& task : running_) task.done(outcome ? task.outcome : outcome);
  running_ = std::exchange(waiting_, {});
  if (!running_.empty()) attempt(kAttempts);
}

}  // namespace redoubt::clusterd
