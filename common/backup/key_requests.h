// Turns the keys of RDB files into the requests that put them back, for every kind of restore.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/backup/definitions.h"
#include "common/base/slot_set.h"
#include "common/control/user_rules.h"
#include "common/rdb/file.h"

namespace redoubt::backup {

class KeyRequests final : public rdb::FileVisitor {
 public:
  using Send = std::function<Status(std::uint64_t db, Slot slot, resp::Argv request)>;

  KeyRequests(UnixMillis now, Send send) : now_(now), send_(std::move(send)) {}

  Status on_key(const rdb::KeyHeader& key, rdb::Reader& value) override;
  Status on_function(std::string_view code) override;
  void on_aux(std::string_view name, std::string_view value) override;

  Status flush();

  SlotSet slots = SlotSet::all();  // Other keys are passed over, as are those that do not match.
  std::optional<std::string> match;
  bool replace = false;
  // Strings of one slot then share an MSET or MSETNX, which is several times quicker. Call flush() at the end.
  bool gathers_strings = false;

  Definitions definitions;
  control::RulesByUser users;  // Only if a replay has changed them.
  std::uint64_t sent = 0;
  std::uint64_t expired = 0;  // Left out.

 private:
  Status gather(const rdb::KeyHeader& key, Slot slot, std::string_view value);

  UnixMillis now_;
  Send send_;
  std::string payload_;
  std::pair<std::uint64_t, Slot> gathered_for_;  // The database and the slot.
  std::string gathered_;
  std::vector<std::size_t> sizes_;  // Of the names and values in `gathered_`.
};

Result<std::int64_t> info_number(const Server& server, std::string_view section, std::string_view field);
Status check_empty(const Server& server);

// A target that evicts keys, or is flushed, during a restore ends up without some of them.
struct Removals {
  std::string run;  // The counts begin again with each.
  std::int64_t evictions = 0;
  std::int64_t flushes = 0;
};
Result<Removals> removals_of(const Server& server);
Status check_nothing_removed(const Server& server, const Removals& before);

}  // namespace redoubt::backup
