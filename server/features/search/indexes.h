// A node's search indexes, kept in step with database 0. Only their definitions are stored and replicated: each node
// builds its own from its keys. In the stream and the AOF a definition is a note, the argument of a PING, which a stock
// server passes over.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/base/function_ref.h"
#include "common/base/result.h"
#include "common/net/scheduler.h"
#include "server/data/keyspace/key_table.h"
#include "server/engine/definitions.h"
#include "server/features/search/build_wait.h"

namespace redoubt::server {

class Databases;

namespace search {
class Index;
struct Schema;
}  // namespace search

class Indexes {
 public:
  using ByName = std::map<std::string, std::shared_ptr<search::Index>, std::less<>>;

  Indexes(Definitions& definitions, net::Scheduler& scheduler, Databases& databases, Dispatcher& dispatcher);

  const ByName& all() const { return indexes_; }
  Result<search::Index*> up_to_date(std::string_view name);
  bool has(const search::Schema& schema) const;
  void create(search::Schema schema);  // Replaces a different one of the same name.
  void drop(std::string_view name);
  std::shared_ptr<search::Index> take(std::string_view name);  // Drops it, and hands it over. Null if there is none.
  void finish_building();                                      // However long that takes.

  static std::string note_of(const search::Schema& created);
  static std::string note_of_drop(std::string_view name);

 private:
  DefinitionKind stored_kind();
  bool receive(std::string_view note);  // False for any other text.
  void drop_all();
  // The keys have been detached. That a slot has left is not enough: on a replica it may be back already.
  void on_slots_dropped(const SlotMask& slots);
  void create_stored(std::string_view definition);
  void note_change(std::string_view key);
  void apply_oldest_change();
  void start_over();
  bool work_briefly();  // Whether any is left.
  void schedule();

  const Clock& clock_;
  Databases& databases_;
  ByName indexes_;
  std::deque<std::string> changed_;
  net::Timer timer_;
  BuildWait build_wait_;
};

}  // namespace redoubt::server
