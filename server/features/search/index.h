// One index: for each hash that it covers, the values of the schema's fields. It reads no clock, so a value whose time
// has passed stays until its key next changes, and searches pass over it.
#pragma once

#include <map>

#include "server/data/keyspace/key_table.h"
#include "server/features/search/schema.h"

namespace redoubt::server::search {

struct Value {
  UnixMillis deadline = UnixMillis::min();  // The key's or the field's. An absent value has always been overdue.
  double number = 0;
  std::vector<std::string> tags;
  std::string words;  // From list_words().
  std::optional<VectorId> vector;

  bool live(UnixMillis now) const { return deadline >= now; }
};

struct Document {
  std::string_view key;
  UnixMillis deadline;
  Slot slot;
  std::uint32_t departures;   // Of its slot, when it was read.
  std::vector<Value> values;  // One for each field.
};

struct VectorColumn {
  VectorGraph graph;
  std::vector<Document*> owners;  // By id.
};

class Index {
 public:
  explicit Index(Schema declared);

  const Schema& schema() const { return schema_; }
  const std::map<std::string, Document, std::less<>>& documents() const { return documents_; }
  std::int64_t count_documents(const SlotMask& hidden) const;  // Those that a search can find.
  const VectorColumn& column(std::size_t field) const { return columns_.at(field); }

  // `record` is what the key holds now, or null.
  void update(std::string_view key, const Record* record);

  // The slots' documents are out of searches at once, and sweep() then removes them.
  void slots_left(const SlotMask& slots);
  bool has_left(const Document& document) const { return document.departures != departures_[index_of(document.slot)]; }
  bool sweep();  // One short step. False if there was nothing to do.

  struct Failures {
    std::int64_t count = 0;
    std::string last_reason = "N/A";
    std::string last_key = "N/A";
  };
  Failures failures;

  // How far the reading of the keys that existed before the index has come. Nothing once it is over.
  std::optional<std::uint64_t> scan_cursor = 0;

 private:
  void remove(std::string_view key);
  void set_vector(Document& document, std::size_t field, std::string_view bytes);

  Schema schema_;
  std::map<std::string, Document, std::less<>> documents_;
  std::map<std::size_t, VectorColumn> columns_;
  std::vector<std::uint32_t> departures_ = std::vector<std::uint32_t>(kSlotCount);
  std::vector<std::uint32_t> present_ = std::vector<std::uint32_t>(kSlotCount);  // Documents that have not left.
  std::optional<std::string> sweep_from_;
};

}  // namespace redoubt::server::search
