// Every command that the node knows, with its counters. Commands are added at start-up and never move.
#pragma once

#include <array>
#include <deque>
#include <span>
#include <string>
#include <vector>

#include "server/engine/command.h"

namespace redoubt::server {

struct CommandStats {
  static constexpr std::size_t kBuckets = 32;

  std::uint64_t calls = 0;
  std::uint64_t nanos = 0;
  std::uint64_t rejected = 0;
  std::uint64_t failed = 0;
  std::array<std::uint64_t, kBuckets> histogram{};  // Bucket n counts calls of at most 2^n microseconds.
};

class CommandTable {
 public:
  struct Entry {
    Command command;
    CommandStats stats;
    std::string_view group;   // As COMMAND DOCS names it: "string", "sorted-set".
    std::string spoken_name;  // What clients say: without the container, and after rename-command.
    std::vector<const Entry*> subcommands;
    bool is_subcommand = false;
  };

  // `group` is as COMMAND DOCS names it.
  void add(std::string_view group, std::span<const Command> commands, Owner owner = {});
  // For handlers that need more than a Call has: they reach `module` through Call::owner().
  template <typename Module>
  void add(std::string_view group, std::span<const Command> commands, Module* module) {
    add(group, commands, Owner(module));
  }
  // An empty name disables the command. Replication streams and the AOF go on using the original.
  Status rename(std::string_view name, std::string_view new_name);
  bool has_renames() const { return has_renames_; }

  // The command or subcommand that a request names, or null. A container stands for itself only with no arguments.
  const Command* find(Argv argv) const { return resolve(spoken_, argv); }
  const Command* find_original(Argv argv) const { return resolve(original_, argv); }
  const Entry* find_by_name(std::string_view full_name) const;  // "get" or "client|list".
  Error unknown(Argv argv) const;

  const std::deque<Entry>& entries() const { return entries_; }
  CommandStats& stats(const Command& command) { return by_id_[command.id]->stats; }
  void reset_stats();

 private:
  struct Name {
    std::string_view text;
    const Entry* entry = nullptr;
  };
  using Names = std::array<Name, 2048>;  // Open addressing.

  static const Entry* look_up(const Names& names, std::string_view text);
  static void enter(Names& names, std::string_view text, const Entry& entry);
  static const Command* resolve(const Names& names, Argv argv);
  Entry& make_entry(std::string_view group, const Command& command);
  Entry& container(std::string_view group, std::string_view name);

  std::deque<Entry> entries_;
  std::vector<Entry*> by_id_;
  std::deque<std::string> made_names_;
  Names spoken_;
  Names original_;
  bool has_renames_ = false;
};

}  // namespace redoubt::server
