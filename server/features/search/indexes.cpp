#include "server/features/search/indexes.h"

#include <algorithm>
#include <array>

#include "common/base/log.h"
#include "server/data/keyspace/databases.h"
#include "server/data/keyspace/disposal.h"
#include "server/features/search/index.h"

namespace redoubt::server {
namespace {

// A key is read some time after it is reported, when its command has finished with it. A search first catches up,
// so the queue is short, and a writer that outruns it does the work itself.
constexpr std::size_t kMostQueuedChanges = 16;
constexpr Micros kStepTime{1000};
constexpr std::string_view kCreateHeading = "redoubt-index 1\n";
constexpr std::string_view kDropHeading = "redoubt-index-drop 1\n";

std::string definition_of(const search::Schema& schema) {
  std::string line;
  for (const std::string& word : schema.words) line.append(quote(word)).append(" ");
  return line;
}

}  // namespace

Indexes::Indexes(Definitions& definitions, net::Scheduler& scheduler, Databases& databases, Dispatcher& dispatcher)
    : clock_(scheduler), databases_(databases), timer_(scheduler), build_wait_(scheduler, dispatcher, *this) {
  KeyspaceContext& keyspace = databases.context();
  keyspace.key_changed.connect([this](Db& db, const Key& key) {
    if (!indexes_.empty() && db.index() == 0) note_change(key.name);
  });
  keyspace.flushing.connect([this](Db& db) {
    if (db.index() == 0) drop_all();
  });
  keyspace.slots_dropped.connect([this](const SlotMask& slots) { on_slots_dropped(slots); });
  definitions.add(stored_kind());
  definitions.add_note_reader([this](std::string_view note) { return receive(note); });
  keyspace.keys_replaced.connect([this](Db& db) {
    if (db.index() == 0) start_over();
  });
}

Result<search::Index*> Indexes::up_to_date(std::string_view name) {
  const auto found = indexes_.find(name);
  if (found == indexes_.end()) return error("Unknown index name {}: no such index", quote(name));
  while (!changed_.empty()) apply_oldest_change();
  if (found->second->scan_cursor) work_briefly();  // A small data set is then whole at once.
  return found->second.get();
}

bool Indexes::has(const search::Schema& schema) const {
  const auto found = indexes_.find(schema.name);
  return found != indexes_.end() && found->second->schema().words == schema.words;
}

void Indexes::create(search::Schema schema) {
  const std::string name = schema.name;
  if (has(schema)) return;
  drop(name);
  indexes_[name] = std::make_shared<search::Index>(std::move(schema));
  build_wait_.on_build_begun();
  schedule();
}

void Indexes::drop(std::string_view name) {
  if (std::shared_ptr<search::Index> dropped = take(name)) dispose_later(std::move(dropped));
}

std::shared_ptr<search::Index> Indexes::take(std::string_view name) {
  const auto found = indexes_.find(name);
  return found == indexes_.end() ? nullptr : std::move(indexes_.extract(found).mapped());
}

void Indexes::drop_all() {
  while (!indexes_.empty()) drop(indexes_.begin()->first);
}

void Indexes::on_slots_dropped(const SlotMask& slots) {
  if (indexes_.empty()) return;
  for (const auto& [name, index] : indexes_) index->slots_left(slots);
  schedule();
}

void Indexes::finish_building() {
  while (work_briefly()) {
  }
}

// A text is the arguments of an FT.CREATE, as split_words() reads them.
DefinitionKind Indexes::stored_kind() {
  const auto texts = [this] {
    std::vector<std::string> lines;
    for (const auto& [name, index] : indexes_) lines.push_back(definition_of(index->schema()));
    return lines;
  };
  const auto restore = [this](std::span<const std::string> definitions) {
    drop_all();
    for (const std::string& definition : definitions) create_stored(definition);
  };
  const auto removals = [this] {
    std::map<std::string, std::string> by_name;
    for (const auto& [name, index] : indexes_) by_name[name] = resp::encode_request({"PING", note_of_drop(name)});
    return by_name;
  };
  return {
      .field = "redoubt-index",
      .texts = texts,
      .prepare_restore = restoring_with(restore),
      .command_for =
          [](const std::string& text) { return std::vector<std::string>{"PING", std::string(kCreateHeading) + text}; },
      .removals = removals};
}

void Indexes::create_stored(std::string_view definition) {
  const std::vector<std::string> words = split_words(definition).value_or(std::vector<std::string>());
  if (auto schema = search::Schema::parse(std::vector<std::string_view>(words.begin(), words.end()))) {
    create(schema.take());
  } else {
    log::warn("a stored search index was left out: {}", escape_controls(schema.error().message));
  }
}

std::string Indexes::note_of(const search::Schema& created) {
  return std::string(kCreateHeading) + definition_of(created);
}

std::string Indexes::note_of_drop(std::string_view name) { return std::string(kDropHeading).append(name); }

bool Indexes::receive(std::string_view note) {
  if (note.starts_with(kCreateHeading)) {
    create_stored(note.substr(kCreateHeading.size()));
  } else if (note.starts_with(kDropHeading)) {
    drop(note.substr(kDropHeading.size()));
  } else {
    return false;
  }
  ++databases_.context().changes;
  return true;
}

void Indexes::note_change(std::string_view key) {
  if (std::ranges::none_of(indexes_, [&](const auto& entry) { return entry.second->schema().covers(key); })) return;
  if (!changed_.empty() && changed_.back() == key) return;
  if (changed_.size() == kMostQueuedChanges) apply_oldest_change();
  changed_.emplace_back(key);
  schedule();
}

void Indexes::apply_oldest_change() {
  const Key key(changed_.front());
  for (const auto& [name, index] : indexes_) {
    if (index->schema().covers(key.name)) index->update(key.name, databases_[0].table().find(key));
  }
  changed_.pop_front();
}

void Indexes::start_over() {
  for (auto& [name, index] : indexes_) {
    dispose_later(std::exchange(index, std::make_shared<search::Index>(index->schema())));
    build_wait_.on_build_begun();
    schedule();
  }
}

bool Indexes::work_briefly() {
  const Instant deadline = clock_.now() + kStepTime;
  while (!changed_.empty()) {
    apply_oldest_change();
    if (clock_.now() > deadline) return true;
  }
  for (const auto& entry : indexes_) {
    search::Index& index = *entry.second;
    while (index.sweep()) {
      if (clock_.now() > deadline) return true;
    }
    while (index.scan_cursor) {
      const std::uint64_t next = databases_[0].table().scan(*index.scan_cursor, [&](const Record* record) {
        if (index.schema().covers(record->name())) index.update(record->name(), record);
      });
      index.scan_cursor = next != 0 ? std::optional(next) : std::nullopt;
      if (clock_.now() > deadline) return true;
    }
  }
  return false;
}

void Indexes::schedule() {
  if (timer_.pending()) return;
  timer_.after(Micros(0), [this] {
    if (work_briefly()) schedule();
    build_wait_.on_progress();
  });
}

}  // namespace redoubt::server
