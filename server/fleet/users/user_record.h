// The users of a group or cluster, as a value that its nodes can merge in any order and still agree on: of two changes
// to one user, the later stands. No clock, socket or disk.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "common/base/result.h"

namespace redoubt::server {

class UserRecord {
 public:
  // Microseconds of wall time, but always above every stamp seen before.
  enum class Stamp : std::int64_t {};
  struct Entry {
    Stamp stamp{};
    std::string rules;  // As ACL LIST gives them. Empty for a user that was deleted.

    auto operator<=>(const Entry&) const = default;
  };

  static constexpr std::size_t kMostDeleted = 10'000;  // Older deletions are forgotten.

  static bool is_encoded_in(std::string_view text);
  static Result<UserRecord> decode(std::string_view text);
  std::string encode() const;

  // A user from the configuration. It yields to any change, and to what a node that joined earlier brought.
  void seed(const std::string& name, std::string rules, Stamp now);
  // Also marks each password that the user loses.
  void change(const std::string& name, std::string rules, Stamp now);
  void put(const std::string& name, Entry entry) { entries_[name] = std::move(entry); }
  void merge(const UserRecord& other);
  // Becomes `other`, but for this record's changes that are later than `since`.
  void give_way_to(const UserRecord& other, Stamp since);

  // Remembers that a configuration was edited to give a user these rules, so that it counts once when the others
  // follow. A mark is an entry for a deleted user that cannot exist.
  void mark_edit(const std::string& name, std::string_view rules, Stamp now);
  bool was_edited_to(const std::string& name, std::string_view rules, Stamp since) const;
  // `password` is a word of UserRules::passwords.
  bool has_lost(const std::string& name, std::string_view password, Stamp since) const;
  bool has_changed(const std::string& name, Stamp since) const;
  std::string rules_of(const std::string& name) const;  // Empty if there is no such user.

  Stamp latest() const;
  std::map<std::string, std::string> users() const;  // The rules of those that exist.
  const std::map<std::string, Entry>& entries() const { return entries_; }
  bool operator==(const UserRecord&) const = default;

  std::string scope;  // The group or cluster whose users these are; empty for none.

 private:
  void forget_old_deletions();

  std::map<std::string, Entry> entries_;
};

}  // namespace redoubt::server
