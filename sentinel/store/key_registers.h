// One sentinel's vote in the register of each key, and what it has learnt of them.
// - No promise or acceptance is answered before it is on disk. While the disk fails, votes are refused, and what is
//   learnt is kept in memory.
// - One batch is on its way to the disk at a time. Others wait as a set of names, so a hung disk builds no queue.
// - A learnt value whose era no longer counts is outdated. It is still shown, until it is replaced or found to be gone.
#pragma once

#include <array>

#include "sentinel/store/electorate.h"

namespace redoubt::sentinel {

class KeyRegisters {
 public:
  using Reply = std::function<void(KeyMessage)>;
  // The table shares its row with entries().
  using OnKey = std::function<void(const Table<control::Entry>& changed, const std::vector<std::string>& removed)>;

  KeyRegisters(Io& io, const Electorate& electorate, const SavedKeys& saved, OnKey on_key);

  void prepare(const KeyPrepare& request, Reply reply);
  void accept(const KeyCopy& proposal, Reply reply);
  void list(const ListKeys& request, Reply reply);
  // False if the copy is news, and lacks a value that is not held either.
  bool learn(const KeyCopy& chosen);
  // Takes the keys that were chosen in the topology's register, as votes from before the first era. Tells nobody.
  void adopt(const Table<control::Entry>& entries);
  void raise_era(std::uint64_t era);
  void drop_outdated();                              // After the electorate's `kept_since` has changed.
  void forget_if_outdated(const std::string& name);  // A majority has no vote for it.

  const Table<control::Entry>& entries() const { return entries_; }
  const KeyRegister& find(const std::string& name) const;  // A blank one if there is none.
  Ballot learnt_at(const std::string& name) const;
  const std::string* value_of(const std::string& name, WriteId write) const;
  KeyCopy chosen_copy(const std::string& name) const;
  KeyList marks(const ListKeys& request) const;
  KeyChanges changes(const AskKeyChanges& request) const;
  std::uint64_t era() const { return era_; }
  Version highest_version() const { return highest_version_; }
  std::size_t empty_registers() const { return keys_.size() - entries_.size(); }
  const std::string& disk_failure() const { return disk_failure_; }
  bool has_outdated() const;
  const std::set<std::string>& unsettled() const { return unsettled_; }  // Accepted, and not known to be chosen.

 private:
  struct Held {
    KeyRegister state;
    std::string accepted_value;  // Empty if the learnt value is the same.
    std::vector<WriteId> on_disk;
    Ballot answered;          // The latest acceptance that is on disk.
    std::uint64_t place = 0;  // In the order of learning.
  };
  using Waiter = std::function<void(const Status&)>;

  bool admits(const std::string& name, const Ballot& ballot, const Reply& reply);
  Held& hold(const std::string& name);
  Table<control::Entry> take(Held& held, const KeyVote& vote, const std::string* value);
  void note_learnt(Held& held);
  void drop_accepted(Held& held);
  void drop_learnt(Held& held);
  void answer_when_saved(const std::string& name, const Ballot& ballot, Reply reply, KeyMessage answer);
  void save_soon(const std::string& name);
  void save();
  void add_records(const std::string& name, std::vector<KeyRecord>& records);
  void note_outcome(const Status& saved);

  Io& io_;
  const Electorate& electorate_;
  OnKey on_key_;
  std::map<std::string, Held> keys_;
  Table<control::Entry> entries_;
  std::set<std::string> unsettled_;
  std::uint64_t era_;
  Version highest_version_{};

  std::uint64_t run_;
  std::uint64_t last_place_ = 0;
  std::array<std::map<std::uint64_t, std::string>, 2> learnt_order_;  // Of the other keys, and of the pages.

  std::uint64_t saved_era_;
  std::set<std::string> unsaved_;
  std::multimap<std::string, Waiter> waiters_;  // No key has an empty name, so that one waits for the era alone.
  bool saving_ = false;
  std::string disk_failure_;
  Alarm saver_{io_, [this] { save(); }};
};

}  // namespace redoubt::sentinel
