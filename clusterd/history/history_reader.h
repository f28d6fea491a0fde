// Searches the history: what is still in an outbox, then a log's head, then its pages from the newest back.
// - Every daemon gives the same answer, since it folds what is not yet archived as the sentinels will.
// - It reads one page at a time and lets other work run in between. A digest of each page spares later searches most.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>

#include "clusterd/fleet/record_store.h"
#include "common/history/filter.h"
#include "common/history/intake.h"
#include "common/net/event_loop.h"

namespace redoubt::clusterd {

class Fleet;

struct HistoryQuery {
  history::Log log = history::Log::kEvents;
  history::Filter filter;
  std::size_t limit = 1;
  std::vector<history::Entry> unfinished;  // They come before the log's entries. Their ids rise, from above those.
};

struct HistoryAnswer {
  std::vector<history::Entry> entries;  // Newest first.
  bool has_more = false;
  std::optional<UnixMillis> dropped_until;  // If entries that the filter's times include may have been dropped.
  std::optional<Error> failure;             // Why older entries could not be read.
};

class HistoryReader {
 public:
  using Done = std::function<void(HistoryAnswer)>;

  HistoryReader(net::EventLoop& loop, Fleet& fleet);

  // It may call `done` before it returns.
  void search(HistoryQuery query, Done done);
  // The id of the last entry that the log is known to have taken from its outbox.
  std::uint64_t taken(history::Log log) const;

 private:
  class Search;
  struct CachedPage {
    std::string key;
    std::string value;
    Instant read_at;
    std::uint64_t paged = 0;  // The head's, before it was read.
  };

  void remember(const std::string& key, const Record& record);
  void refresh(const std::string& key, std::function<void()> then);
  std::string_view known(const std::string& key) const;
  const CachedPage* cached(const std::string& key) const;
  void cache(CachedPage page);

  net::EventLoop& loop_;
  Fleet& fleet_;
  std::map<std::string, Record> records_;  // The heads and the audit log's outbox, as last announced or read.
  std::map<history::Log, std::map<std::uint64_t, history::PageDigest>> digests_;
  std::deque<CachedPage> pages_;  // The latest that were read.
};

}  // namespace redoubt::clusterd
