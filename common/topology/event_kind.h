// The kinds of event. This table is also the API's list of them, and so the console's.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

namespace redoubt::topology {

struct EventKindRow {
  std::string_view name;
  bool folds = false;    // A fault can repeat it without end, so the history counts its repeats in one entry.
  bool sighted = false;  // Whoever sees it also tells of it at once, in an event that is not stored.
};

inline constexpr EventKindRow kEventKinds[] = {
    {.name = "backup_configured"},
    {.name = "backup_damaged", .folds = true},
    {.name = "backup_failed", .folds = true},
    {.name = "backup_gap", .folds = true},
    {.name = "backup_taken", .folds = true},
    {.name = "cluster_created"},
    {.name = "cluster_deleted"},
    {.name = "cut_over"},
    {.name = "cutover_aborted"},
    {.name = "failover"},
    {.name = "failover_blocked"},
    {.name = "flushed"},
    {.name = "format_raised"},
    {.name = "group_configured"},
    {.name = "group_created"},
    {.name = "group_deleted"},
    {.name = "handed_back"},
    {.name = "history_forked"},
    {.name = "host_configured"},
    {.name = "job_cancelled"},
    {.name = "job_failed"},
    {.name = "job_paused"},
    {.name = "job_resumed"},
    {.name = "job_started"},
    {.name = "job_succeeded"},
    {.name = "loss_acknowledged"},
    {.name = "move_aborted", .folds = true},
    {.name = "node_added"},
    {.name = "node_configured"},
    {.name = "node_moved", .folds = true},
    {.name = "node_recovered", .sighted = true},
    {.name = "node_removed"},
    {.name = "node_replaced"},
    {.name = "node_restarted", .folds = true},
    {.name = "node_settings_changed"},
    {.name = "node_stuck", .sighted = true},
    {.name = "node_suspected", .sighted = true},
    {.name = "quorum_lost", .sighted = true},
    {.name = "quorum_restored", .sighted = true},
    {.name = "replica_in_sync", .folds = true},
    {.name = "replica_out_of_sync", .folds = true},
    {.name = "sentinel_added"},
    {.name = "sentinel_down", .folds = true, .sighted = true},
    {.name = "sentinel_moved", .folds = true},
    {.name = "sentinel_removed"},
    {.name = "sentinel_replaced"},
    {.name = "sentinel_up", .folds = true, .sighted = true},
    {.name = "sentinels_recovered"},
    {.name = "shard_added"},
    {.name = "shard_removed"},
    {.name = "slots_moved"},
    {.name = "source_lost", .folds = true},
    {.name = "source_moved", .folds = true},
    {.name = "source_restored", .folds = true},
    {.name = "source_set"},
    {.name = "switchover"},
    {.name = "switchover_aborted", .folds = true},
    {.name = "writes_held"},
};

// A name in the source must be in the table, or it does not compile. One that a newer release stored is kept as it is.
class EventKind {
 public:
  constexpr EventKind() = default;
  consteval EventKind(const char* name) {
    std::ranges::copy(std::string_view(name), name_.begin());
    if (row().name.empty()) is_missing_from_the_table();
  }
  // Nothing if the name is too long to be one.
  static constexpr std::optional<EventKind> read(std::string_view name) {
    EventKind kind;
    if (name.size() >= kind.name_.size()) return std::nullopt;
    std::ranges::copy(name, kind.name_.begin());
    return kind;
  }

  constexpr std::string_view name() const { return name_.data(); }
  // A row with no name if this release does not know the kind.
  constexpr EventKindRow row() const {
    for (const EventKindRow& each : kEventKinds) {
      if (each.name == name()) return each;
    }
    return {};
  }
  constexpr bool operator==(const EventKind& other) const { return name() == other.name(); }

 private:
  static void is_missing_from_the_table() {}

  std::array<char, 64> name_{};
};

}  // namespace redoubt::topology
