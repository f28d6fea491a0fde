// `redoubt backups`: what the cluster daemon keeps at its destination.
#include <algorithm>

#include "cli/commands/backup_policy.h"
#include "cli/commands/commands.h"
#include "cli/commands/durations.h"

namespace redoubt::cli {
namespace {

const Option kStoredGroup = text("--group", "A group's name.");
const Option kStoredCluster = text("--cluster", "A cluster's name.");
const Option kStoredLimit = integer("--limit", "How many backups to show. The default is 20.");

// As --from takes it.
std::string whole_of(const json::value& item) {
  return item.at("cluster").is_null() ? "group/" + field(item, "group") : "cluster/" + field(item, "cluster");
}

void print_spans(const json::array& spans) {
  constexpr std::size_t kMostShown = 10;
  if (spans.empty()) print_line("  Nothing can be restored.");
  const std::size_t hidden = spans.size() - std::min(spans.size(), kMostShown);
  if (hidden > 0) {
    print_line(fmt::format("  Restorable at {} earlier times since {}, which --json lists", hidden,
                           as_time(spans.front().at("from"))));
  }
  for (std::size_t i = hidden; i < spans.size(); ++i) {
    const json::value& from = spans[i].at("from");
    const json::value& to = spans[i].at("to");
    print_line(from == to ? "  Restorable at " + as_time(from)
                          : fmt::format("  Restorable from {} to {}", as_time(from), as_time(to)));
  }
}

void print_archive(const json::value& archive) {
  const json::value* policy = backup_policy_of(archive);
  const std::string setting = policy != nullptr                 ? describe_backup_policy(*policy)
                              : archive.at("present").as_bool() ? "backups are off"
                                                                : "deleted, or of another fleet";
  print_line(fmt::format("{}: {}", whole_of(archive), setting));
  std::string facts = "  Archive " + field(archive, "id");
  if (!archive.at("last_backup_at").is_null()) facts += ", last backup " + as_time(archive.at("last_backup_at"));
  if (!archive.at("lag_ms").is_null()) facts += ", lag " + duration_text(Millis(archive.at("lag_ms").as_int64()));
  if (!archive.at("verified_at").is_null()) facts += ", verified " + as_time(archive.at("verified_at"));
  print_line(facts);
  print_spans(archive.at("restorable").as_array());
  if (!archive.at("error").is_null()) print_line("  Failing: " + field(archive, "error"));
  for (const json::value& problem : archive.at("problems").as_array()) print_line("  Problem: " + text_of(problem));
}

void print_stored_backups(const json::value& listing) {
  const json::array& archives = listing.at("archives").as_array();
  if (listing.at("destination").is_null()) {
    print_line("This cluster daemon has nowhere to keep backups. Set backup-to in its configuration, and restart it.");
  } else {
    print_line(fmt::format("Backups go to {}, {}. {}", field(listing, "destination"),
                           listing.at("encrypted").as_bool() ? "encrypted" : "not encrypted",
                           archives.empty() ? "None was found." : "Times are local."));
  }
  for (const json::value& archive : archives) {
    print_line();
    print_archive(archive);
  }
  if (listing.at("items").as_array().empty()) return;
  print_line();
  print_table(listing.at("items").as_array(), {{"BACKUP", "id"},
                                               {"OF", "", whole_of},
                                               {"TAKEN", "at", as_time},
                                               {"SHARDS", "shards"},
                                               {"KEYS", "keys"},
                                               {"SIZE", "bytes", as_bytes},
                                               {"DAMAGE", "damage"}});
  if (!listing.at("next_cursor").is_null()) print_line("There are older backups: raise --limit to see them.");
}

Outcome list_stored_backups(const Session& session) {
  const json::object filter = session.fields({kStoredGroup, kStoredCluster});
  if (filter.size() > 1) return Failure(Exit::kUsage, "give either --group or --cluster");
  const std::int64_t most = session.arguments.integer(kStoredLimit.name).value_or(20);
  if (most < 1) return Failure(Exit::kUsage, "--limit must be at least 1");
  std::string path = "/backups";
  for (const auto& given : filter) path = with_query(path, given.key(), text_of(given.value()));
  json::value listing;
  json::array backups =
      TRY(session.api.list(path, static_cast<std::size_t>(most), [&](const json::value& page) { listing = page; }));
  listing.at("items") = std::move(backups);
  session.show(listing, print_stored_backups);
  return {};
}

Outcome take_stored_backup(const Session& session) {
  const json::object whole = session.fields({kStoredGroup, kStoredCluster});
  if (whole.size() != 1) return Failure(Exit::kUsage, "give either --group or --cluster");
  return session.change({"POST", "/backups", whole}, Risk::kNone, print_job);
}

}  // namespace

void add_stored_backup_commands(Commands& commands) {
  commands.push_back(
      {"backups", "List and take the backups that the cluster daemon keeps.", {}, "redoubt backups list"});
  commands.push_back({"backups list",
                      "Show the times that can be restored, and then the backups, newest first.",
                      {kStoredGroup, kStoredCluster, kStoredLimit},
                      "redoubt backups list --cluster shop",
                      with_session(list_stored_backups)});
  commands.push_back({"backups take",
                      "Back a group or a cluster up now.",
                      {kStoredGroup, kStoredCluster, kNoWait},
                      "redoubt backups take --group orders",
                      with_session(take_stored_backup)});
}

}  // namespace redoubt::cli
