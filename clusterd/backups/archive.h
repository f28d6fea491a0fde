// What the destination holds about one group or cluster. docs/backup-format.md describes the same for a reader.
// An entry of the catalog is written only after the data that it names, and removed before it.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/backup/tap.h"
#include "common/topology/topology.h"

namespace redoubt::clusterd::backups {

constexpr int kCatalogFormat = 1;

// What is backed up.
struct Subject {
  std::string id;  // Never the same for two, even of one name.
  std::string name;
  bool is_cluster = false;
  topology::FleetId fleet;

  std::string group() const { return is_cluster ? "" : name; }
  std::string cluster() const { return is_cluster ? name : ""; }
  std::string title() const { return (is_cluster ? "cluster " : "group ") + name; }
};
REDOUBT_RECORD(Subject, id, name, is_cluster, fleet)

// The group itself, or its cluster.
Subject subject_of(const topology::Topology& topology, const topology::Group& group);
// Empty if there is no such group or cluster. A group in a cluster is not one by itself.
std::vector<const topology::Group*> groups_of_whole(const topology::Topology& topology, const std::string& group,
                                                    const std::string& cluster);

struct Snapshot {
  std::string object;       // Empty if the group was.
  std::uint64_t bytes = 0;  // Before compression, as all sizes here are.
  backup::TapOpening opening;
};
REDOUBT_RECORD(Snapshot, object, bytes, opening)

struct User {
  std::string name;
  std::string rules;
};
REDOUBT_RECORD(User, name, rules)

// Snapshots that were taken together. Those of a whole backup claim every slot. Others only begin a group's stream.
struct Manifest {
  int format = kCatalogFormat;
  Subject subject;
  std::string id;
  std::vector<Snapshot> snapshots;
  std::vector<User> users;
  std::size_t shards = 0;
  std::size_t size = 0;  // This and the settings are the first group's.
  topology::GroupSettings settings;
  topology::NodeSettings node_settings;

  bool is_whole() const { return unclaimed().empty(); }
  SlotSet unclaimed() const;
  UnixMillis at() const;  // Of the latest snapshot.
  Millis spread() const;  // From the earliest.
  std::uint64_t keys() const;
  std::uint64_t bytes() const;
};
REDOUBT_RECORD(Manifest, format, subject, id, snapshots, users, shards, size, settings, node_settings)

struct Segment {
  topology::ReplOffset end{};
  UnixMillis through;  // No later segment has a write of this time or before.
  std::uint64_t bytes = 0;
};
REDOUBT_RECORD(Segment, end, through, bytes)

struct ClaimsChange {
  UnixMillis at;
  topology::ReplOffset offset{};
  backup::Claims claims;
};
REDOUBT_RECORD(ClaimsChange, at, offset, claims)

// A run of one group's stream, from one primary to one daemon. That daemon rewrites it as it grows.
struct Page {
  int format = kCatalogFormat;
  Subject subject;
  std::string id;
  topology::GroupId group;
  std::string previous;  // The page that it goes on from. Empty after a gap.
  backup::StreamPlace start;
  std::optional<backup::StreamPlace> branch;  // See TapOpening.
  std::optional<Snapshot> empty_start;  // For a new shard, whose slots may come before a snapshot could be stored.
  UnixMillis from;
  UnixMillis to;
  std::vector<Segment> segments;
  std::vector<ClaimsChange> claims;  // The first is in force at `from`.

  topology::ReplOffset offset_before(std::size_t segment) const {
    return segment == 0 ? start.offset : segments[segment - 1].end;
  }
  topology::ReplOffset end() const { return offset_before(segments.size()); }
  bool leads_through(const backup::StreamPlace& place) const {
    return place.stream == start.stream || (branch && place.stream == branch->stream && place.offset <= branch->offset);
  }
};
REDOUBT_RECORD(Page, format, subject, id, group, previous, start, branch, empty_start, from, to, segments, claims)

// An object that could not be read back.
struct Damage {
  int format = kCatalogFormat;
  std::string object;
  std::string error;
};
REDOUBT_RECORD(Damage, format, object, error)

struct Archive {
  Subject subject;  // Only the id, if no entry could be read.
  std::map<std::string, std::shared_ptr<const Manifest>> manifests;
  std::map<std::string, std::shared_ptr<const Page>> pages;
  std::map<std::string, std::string> damage;  // The errors, by object.
  std::vector<std::string> faults;            // Of entries that could not be read.

  bool is_intact(const Manifest& manifest) const;
  const Manifest* newest_good_backup() const;
  const Page* newest_page_of(const topology::GroupId& group) const;
  std::vector<std::string> problems() const;  // Faults and damage.
};

// Whether a group's claims count for this subject. They do not once its cluster has been dissolved.
bool speaks_for(const backup::Claims& claims, const Subject& subject);

std::string new_entry_id(UnixMillis now, const std::string& random);  // Ids sort by age.
std::string catalog_folder(const std::string& subject);
std::string data_folder(const std::string& subject);
std::string entry_name(const Manifest& manifest);
std::string entry_name(const Page& page);
std::string damage_name(const std::string& subject, const std::string& object);
std::string snapshot_name(const Manifest& manifest, std::size_t number);
std::string fleet_file_name(const Manifest& manifest);
std::string segment_name(const Page& page, std::size_t segment);

// As JSON, for a Manifest, a Page and a Damage. What is read has been checked to make sense.
template <typename Entry>
std::string encode_entry(const Entry& entry);
template <typename Entry>
Result<Entry> decode_entry(std::string_view text);

}  // namespace redoubt::clusterd::backups
