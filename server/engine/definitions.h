// State that is not a key: function libraries, cached scripts, users and search indexes. Each kind registers here once.
// Snapshots, AOF rewrites, full copies and slot moves then carry it without knowing it.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/function_ref.h"
#include "common/base/result.h"
#include "common/resp/writer.h"

namespace redoubt::server {

// The texts of each kind's definitions, by the kind's field.
using StoredDefinitions = std::map<std::string, std::vector<std::string>, std::less<>>;

struct DefinitionKind {
  // Function libraries have an opcode of their own in an RDB file. This field stands for it.
  static constexpr std::string_view kFunctions = "function";

  std::string_view field;       // The name of the RDB's auxiliary fields that hold its texts.
  bool counts_as_data = false;  // A node that has any is not empty.
  bool moves_with_slots = true;
  // May run in a forked child.
  std::function<std::vector<std::string>()> texts;
  // Checks a snapshot's texts and changes nothing. The result puts them in force, and cannot fail.
  std::function<Result<std::function<void()>>(std::span<const std::string>)> prepare_restore;
  std::vector<std::string> (*command_for)(const std::string& text);  // It creates or replaces that definition.
  // For each definition, under a name that lasts as long as it does: the commands, in RESP, that remove it from
  // another node. Unset if this kind is never removed.
  std::function<std::map<std::string, std::string>()> removals;
};

// A `prepare_restore` for a kind that refuses no text.
inline auto restoring_with(std::function<void(std::span<const std::string>)> restore) {
  return [restore](std::span<const std::string> texts) -> Result<std::function<void()>> {
    return std::function<void()>(std::bind_front(restore, texts));
  };
}

class Definitions {
 public:
  void add(DefinitionKind kind) { kinds_.push_back(std::move(kind)); }

  StoredDefinitions save() const;
  Status restore(const StoredDefinitions& stored);  // If it fails, nothing has changed.
  void rebuild(FunctionRef<void(resp::Argv)> emit, bool for_move = false) const;
  bool hold_data() const;
  std::map<std::string, std::string> removals() const;

  // A note is the argument of a PING in a stream or the AOF, which a stock server passes over. Its reader returns true
  // if the note changed a definition, and so is to be replicated further.
  void add_note_reader(std::function<bool(std::string_view)> read) { note_readers_.push_back(std::move(read)); }
  bool receive_note(std::string_view note) const;

 private:
  std::vector<DefinitionKind> kinds_;
  std::vector<std::function<bool(std::string_view)>> note_readers_;
};

}  // namespace redoubt::server
