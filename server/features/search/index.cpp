#include "server/features/search/index.h"

#include <algorithm>

#include "server/data/keyspace/record.h"
#include "server/features/types/hash/hash.h"

namespace redoubt::server::search {
namespace {

struct Reading {
  Value value;
  std::string vector;
};

Result<Reading> read_field(const Schema& schema, const SchemaField& field, const Hash& hash, UnixMillis key_deadline) {
  Reading reading;
  const std::optional<Field> found = hash.find(field.identifier);
  if (!found) return reading;
  reading.value.deadline = std::min(key_deadline, found->deadline.value_or(key_deadline));
  const Element::Text stored = found->value.text();
  const std::string_view text = stored;
  if (field.type == FieldType::kVector) {
    reading.vector = TRY(field.vector.encode(text));
  } else if (field.type == FieldType::kNumeric) {
    const auto number = parse_double(text);
    if (!number) return Error{"the value is not a number"};
    reading.value.number = *number;
  } else if (field.type == FieldType::kText) {
    reading.value.words = list_words(text, schema.stop_words());
  } else {
    for (std::size_t start = 0; start < text.size();) {
      const std::size_t end = std::min(text.find(field.separator, start), text.size());
      std::string tag = field.tag_of(text.substr(start, end - start));
      if (!tag.empty()) reading.value.tags.push_back(std::move(tag));
      start = end + 1;
    }
  }
  return reading;
}

}  // namespace

Index::Index(Schema declared) : schema_(std::move(declared)) {
  for (std::size_t i = 0; i < schema_.fields.size(); ++i) {
    const SchemaField& field = schema_.fields[i];
    if (field.type == FieldType::kVector) columns_.emplace(i, VectorColumn{VectorGraph(field.vector.shape())});
  }
}

std::int64_t Index::count_documents(const SlotMask& hidden) const {
  std::int64_t count = 0;
  for (std::size_t slot = 0; slot < kSlotCount; ++slot) count += hidden[slot] ? 0 : present_[slot];
  return count;
}

void Index::update(std::string_view key, const Record* record) {
  if (record == nullptr || record->type() != Hash::kType) return remove(key);
  const UnixMillis deadline = record->expiry().value_or(UnixMillis::max());
  std::vector<Reading> readings;
  for (const SchemaField& field : schema_.fields) {
    Result<Reading> reading = read_field(schema_, field, *static_cast<const Hash*>(record->object()), deadline);
    if (!reading) {
      failures = {failures.count + 1, fmt::format("field {}: {}", field.identifier, reading.error().message),
                  std::string(key)};
      return remove(key);
    }
    readings.push_back(reading.take());
  }
  const auto [place, is_new] = documents_.try_emplace(std::string(key));
  auto& [name, document] = *place;
  document.key = name;
  document.deadline = deadline;
  document.slot = slot_of(key);
  if (is_new || has_left(document)) ++present_[index_of(document.slot)];
  document.departures = departures_[index_of(document.slot)];
  document.values.resize(readings.size());
  for (std::size_t i = 0; i < readings.size(); ++i) {
    readings[i].value.vector = document.values[i].vector;
    document.values[i] = std::move(readings[i].value);
    if (columns_.contains(i)) set_vector(document, i, readings[i].vector);
  }
}

void Index::slots_left(const SlotMask& slots) {
  for (std::size_t slot = 0; slot < kSlotCount; ++slot) {
    if (!slots[slot]) continue;
    ++departures_[slot];
    present_[slot] = 0;
  }
  sweep_from_ = "";
}

bool Index::sweep() {
  constexpr int kLooksInStep = 64;
  if (!sweep_from_) return false;
  auto at = documents_.lower_bound(*sweep_from_);
  for (int looks = 0; looks < kLooksInStep && at != documents_.end(); ++looks) {
    const Document& document = (at++)->second;
    if (!has_left(document)) continue;
    remove(document.key);
    break;
  }
  sweep_from_ = at != documents_.end() ? std::optional(at->first) : std::nullopt;
  return true;
}

void Index::remove(std::string_view key) {
  const auto found = documents_.find(key);
  if (found == documents_.end()) return;
  for (const auto& [field, column] : columns_) set_vector(found->second, field, {});
  if (!has_left(found->second)) --present_[index_of(found->second.slot)];
  documents_.erase(found);
}

// No bytes means no vector.
void Index::set_vector(Document& document, std::size_t field, std::string_view bytes) {
  auto& [graph, owners] = columns_.at(field);
  if (const std::optional<VectorId> old = document.values[field].vector) {
    if (graph.vector(*old) == bytes) return;
    graph.erase(*old);
    owners[*old] = owners.back();
    owners[*old]->values[field].vector = old;
    owners.pop_back();
    document.values[field].vector.reset();
  }
  if (bytes.empty()) return;
  document.values[field].vector = graph.add(bytes, schema_.fields[field].vector.build_breadth);
  owners.push_back(&document);
}

}  // namespace redoubt::server::search
