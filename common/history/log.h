// The four logs of the history, as the store holds them. Each is a head, under one small key, and pages.
// - Ids rise from the first page to the head's last entry, though not always by one.
// - The head says what the log consists of. A page's entries past `paged` do not count yet.
// - Only the head's entries fold, and only until they are frozen. So any writer may copy frozen entries to their page.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"
#include "common/base/time.h"
#include "common/topology/record.h"

namespace redoubt::history {

enum class Log { kEvents, kFailovers, kJobs, kAudit };
inline constexpr std::array kLogs{Log::kEvents, Log::kFailovers, Log::kJobs, Log::kAudit};

std::string_view name_of(Log log);
std::string head_key(Log log);
std::string page_key(Log log, std::uint64_t page);  // No such name is the start of another.

struct Entry {
  std::uint64_t id = 0;  // Of the latest repeat, as are `at` and `record`.
  UnixMillis at;
  std::optional<UnixMillis> first_at;  // Of the first repeat, or when a job began.
  std::uint64_t count = 1;
  std::string kind;
  std::vector<std::string> groups;
  std::optional<std::string> actor;
  std::optional<std::string> name;  // What else it is looked up by: a job's id.
  // An entry repeats the latest one of its subject, if they have the same gist. One with no subject never does.
  std::optional<std::string> subject;
  std::optional<std::string> gist;
  std::string record;  // The event, job or call, as JSON.
  UnknownFields unknown;

  std::size_t bytes() const;  // Roughly, before compression.
  bool operator==(const Entry&) const = default;
};
REDOUBT_RECORD(Entry, id, at, first_at, count, kind, groups, actor, name, subject, gist, record, unknown)

struct PageSpan {
  std::uint64_t first = 0;
  std::uint64_t last = 0;

  bool operator==(const PageSpan&) const = default;
};
REDOUBT_RECORD(PageSpan, first, last)

struct Head {
  std::uint64_t taken = 0;  // The outbox has nothing more for this log up to this id.
  std::uint64_t paged = 0;  // Entries up to this id are in pages.
  std::vector<PageSpan> sealed;
  std::uint64_t open_page = 1;
  std::optional<std::uint64_t> dropped_page;  // The latest to leave `sealed`. Its key is deleted next.
  std::optional<UnixMillis> dropped_until;    // Entries from this time or before may be missing.
  std::size_t frozen = 0;                     // So many of the first entries are on their way to the open page.
  std::vector<Entry> entries;
  UnknownFields unknown;

  std::vector<std::uint64_t> sealed_pages() const;  // Oldest first.
  void note_dropped(UnixMillis until);
  bool operator==(const Head&) const = default;
};
REDOUBT_RECORD(Head, taken, paged, sealed, open_page, dropped_page, dropped_until, frozen, entries, unknown)

struct Share {
  std::string group;
  std::uint64_t count = 0;
};
REDOUBT_RECORD(Share, group, count)

constexpr int kFormat = 1;

// The first line of a stored head or page, which can be read without the rest. That is JSON, compressed with LZF.
struct Label {
  int format = 0;
  std::size_t size = 0;  // Of the JSON.
  // The rest describes a page.
  std::uint64_t last = 0;
  std::uint64_t count = 0;
  UnixMillis newest;
  std::vector<Share> shares;  // By each entry's first group, in a log whose groups share it fairly.
};
REDOUBT_RECORD(Label, format, size, last, count, newest, shares)

using Page = std::vector<Entry>;

std::string_view share_of(const Entry& entry);
std::string encode_head(const Head& head);
std::string encode_page(const Page& page, bool with_shares);
// An empty value, which an absent key has, is an empty head or page.
Result<Head> decode_head(std::string_view value);
Result<Page> decode_page(std::string_view value);
Result<Label> decode_label(std::string_view value);

}  // namespace redoubt::history
