#include "cli/backup/shard_files.h"

#include <bitset>
#include <map>
#include <unordered_map>

#include "common/base/slot.h"
#include "common/base/text.h"
#include "common/rdb/values.h"

namespace redoubt::cli {
namespace {

using SlotBits = std::bitset<kSlotCount>;

// Passes all on to the summary, notes each file's slots, and compares the libraries.
class ShardSurvey final : public rdb::FileVisitor {
 public:
  explicit ShardSurvey(RdbSummary& contents) : contents_(contents) {}

  Result<SlotBits> read(const std::string& path) {
    path_ = path;
    TRY(visit_rdb_file(path, "Verifying", *this));
    return std::exchange(slots_, {});
  }

 private:
  struct Library {
    std::string code;
    std::string path;
  };

  Status on_key(const rdb::KeyHeader& key, rdb::Reader& value) override {
    slots_.set(index_of(slot_of(key.name)));
    return contents_.on_key(key, value);
  }

  Status on_function(std::string_view code) override {
    const auto [known, is_new] =
        libraries_.try_emplace(backup::Definitions::library_name(code), Library{std::string(code), path_});
    if (is_new) return contents_.on_function(code);
    if (known->second.code == code) return {};
    return error("its function library {} differs from the one in {}", quote(known->first), known->second.path);
  }

  void on_aux(std::string_view name, std::string_view value) override { contents_.on_aux(name, value); }
  void on_module_state(std::string_view module) override { contents_.on_module_state(module); }

  RdbSummary& contents_;
  std::string path_;
  SlotBits slots_;
  std::map<std::string, Library> libraries_;
};

class RepeatFinder final : public rdb::FileVisitor {
 public:
  explicit RepeatFinder(const SlotBits& slots) : slots_(slots) {}

  Status read(const std::string& path) {
    path_ = &path;
    return visit_rdb_file(path, "Comparing", *this);
  }

 private:
  Status on_key(const rdb::KeyHeader& key, rdb::Reader& value) override {
    if (slots_[index_of(slot_of(key.name))] && !has_expired(key)) {
      const auto [holder, is_new] = holders_[key.db].try_emplace(key.name, path_);
      if (!is_new) return error("{} holds it too", *holder->second);
    }
    return rdb::skip_value(value, key.type);
  }

  Status on_function(std::string_view) override { return {}; }

  const SlotBits& slots_;
  const std::string* path_ = nullptr;
  std::map<std::uint64_t, std::unordered_map<std::string, const std::string*>> holders_;  // By database and name.
};

}  // namespace

Status verify_shard_files(const std::vector<std::string>& paths, RdbSummary& contents) {
  ShardSurvey survey(contents);
  std::vector<SlotBits> slots;
  SlotBits used;
  SlotBits shared;
  for (const std::string& path : paths) {
    slots.push_back(TRY(survey.read(path)));
    shared |= used & slots.back();
    used |= slots.back();
  }
  // Only the names in a slot that several files use are kept in memory. The shards of a cluster have no such slot.
  RepeatFinder finder(shared);
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if ((slots[i] & shared).any()) TRY(finder.read(paths[i]));
  }
  return {};
}

}  // namespace redoubt::cli
