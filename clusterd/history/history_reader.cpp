#include "clusterd/history/history_reader.h"

#include <algorithm>

#include "clusterd/fleet/fleet.h"

namespace redoubt::clusterd {
namespace {

using history::Entry;
using history::Log;

constexpr std::size_t kPagesCached = 256;
constexpr Seconds kPageTrustedFor{60};  // A sealed page changes only when entries are dropped from it.
constexpr topology::EventId kEveryEvent{std::numeric_limits<std::uint64_t>::max()};

}  // namespace

class HistoryReader::Search : public std::enable_shared_from_this<Search> {
 public:
  Search(HistoryReader& reader, HistoryQuery query, Done done)
      : reader_(reader), query_(std::move(query)), done_(std::move(done)) {}

  void begin(bool head_is_fresh) {
    const std::string key = history::head_key(query_.log);
    Result<history::Head> head = history::decode_head(reader_.known(key));
    if (!head) return give_up(error("{}: {}", key, head.error().message));
    head_ = head.take();
    Result<history::Intake> intake = intake_after(head_.taken);
    if (!intake) return give_up(error("{}: {}", history::kAuditKey, intake.error().message));
    // The news that the outbox was trimmed can overtake that of the head.
    if (intake->gap_until && !head_is_fresh) {
      return reader_.refresh(key, [self = shared_from_this()] { self->begin(true); });
    }
    history::take_in(head_, intake.take());
    if (head_.dropped_until && *head_.dropped_until >= query_.filter.since) answer_.dropped_until = head_.dropped_until;
    pages_left_ = head_.sealed_pages();
    std::erase_if(digests(), [&](const auto& each) {
      return each.first < head_.open_page && !std::ranges::binary_search(pages_left_, each.first);
    });
    if (head_.paged > 0) pages_left_.push_back(head_.open_page);
    collect(query_.unfinished);
    collect(head_.entries);
    // The open page may by now have entries that were in this head.
    query_.filter.before = std::min(query_.filter.before, head_.paged + 1);
    read_on();
  }

 private:
  std::map<std::uint64_t, history::PageDigest>& digests() const { return reader_.digests_[query_.log]; }

  Result<history::Intake> intake_after(std::uint64_t taken) const {
    if (query_.log != Log::kAudit) {
      return history::intake_of_events(query_.log, reader_.fleet_.topology(), taken, kEveryEvent);
    }
    return history::intake_of_audit(reader_.known(std::string(history::kAuditKey)), taken);
  }

  void collect(const std::vector<Entry>& entries) {
    for (auto entry = entries.rbegin(); entry != entries.rend() && !answer_.has_more; ++entry) {
      if (!query_.filter.matches(*entry)) continue;
      answer_.has_more = answer_.entries.size() == query_.limit;
      if (!answer_.has_more) answer_.entries.push_back(*entry);
    }
  }

  void read_on() {
    while (!answer_.has_more && !pages_left_.empty() && query_.filter.after + 1 < query_.filter.before) {
      const std::uint64_t page = pages_left_.back();
      pages_left_.pop_back();
      const auto digest = digests().find(page);
      if (digest == digests().end() || digest->second.may_match(query_.filter)) return read(page);
      query_.filter.before = std::min(query_.filter.before, digest->second.first_id());
    }
    done_(std::move(answer_));
  }

  void read(std::uint64_t page) {
    const std::string key = history::page_key(query_.log, page);
    const CachedPage* cached = reader_.cached(key);
    const bool is_recent = cached != nullptr && reader_.loop_.now() - cached->read_at < kPageTrustedFor;
    if (cached != nullptr && (is_recent || reader_.fleet_.stale()) && is_complete(page, *cached)) {
      return reader_.loop_.post([self = shared_from_this(), page, value = cached->value] { self->scan(page, value); });
    }
    reader_.fleet_.read(key, [self = shared_from_this(), page, key](const Result<Record>& record) {
      if (!record) return self->give_up(record.error());
      const std::uint64_t paged = page < self->head_.open_page ? kSealed : self->head_.paged;
      self->reader_.cache({key, record->value, self->reader_.loop_.now(), paged});
      self->scan(page, record->value);
    });
  }

  bool is_complete(std::uint64_t page, const CachedPage& cached) const {
    return cached.paged >= (page < head_.open_page ? kSealed : head_.paged);
  }

  void scan(std::uint64_t number, std::string_view value) {
    const Result<history::Page> page = history::decode_page(value);
    if (!page) return give_up(error("{}: {}", history::page_key(query_.log, number), page.error().message));
    if (number < head_.open_page) digests().try_emplace(number, *page);
    collect(*page);
    if (!page->empty()) query_.filter.before = std::min(query_.filter.before, page->front().id);
    read_on();
  }

  // The outbox keeps the latest entries even once they are archived, which is what matters during an outage.
  void give_up(Error why) {
    answer_.failure = std::move(why);
    if (Result<history::Intake> outbox = intake_after(0)) {
      // Those that can fold may have been counted already.
      std::erase_if(outbox->entries, [&](const Entry& entry) {
        return entry.subject && std::ranges::count(answer_.entries, entry.subject, &Entry::subject) > 0;
      });
      collect(outbox->entries);
    }
    done_(std::move(answer_));
  }

  static constexpr std::uint64_t kSealed = std::numeric_limits<std::uint64_t>::max();

  HistoryReader& reader_;
  HistoryQuery query_;  // Its filter's `before` falls as the search goes back.
  Done done_;
  history::Head head_;
  std::vector<std::uint64_t> pages_left_;
  HistoryAnswer answer_;
};

HistoryReader::HistoryReader(net::EventLoop& loop, Fleet& fleet) : loop_(loop), fleet_(fleet) {
  std::vector keys{std::string(history::kAuditKey)};
  for (const Log log : history::kLogs) keys.push_back(history::head_key(log));
  for (const std::string& key : keys) fleet.watch(key, [this, key](const Record& record) { remember(key, record); });
}

void HistoryReader::search(HistoryQuery query, Done done) {
  const Log log = query.log;
  const auto search = std::make_shared<Search>(*this, std::move(query), std::move(done));
  if (log != Log::kAudit) return search->begin(false);
  // So that it shows a call that another daemon has just answered.
  refresh(std::string(history::kAuditKey), [search] { search->begin(false); });
}

std::uint64_t HistoryReader::taken(Log log) const {
  const Result<history::Head> head = history::decode_head(known(history::head_key(log)));
  return head ? head->taken : 0;
}

void HistoryReader::remember(const std::string& key, const Record& record) {
  if (Record& known = records_[key]; record.version > known.version) known = record;
}

void HistoryReader::refresh(const std::string& key, std::function<void()> then) {
  fleet_.read(key, [this, key, then = std::move(then)](const Result<Record>& record) {
    if (record) remember(key, *record);
    then();
  });
}

std::string_view HistoryReader::known(const std::string& key) const {
  const auto found = records_.find(key);
  return found != records_.end() ? std::string_view(found->second.value) : std::string_view();
}

const HistoryReader::CachedPage* HistoryReader::cached(const std::string& key) const {
  const auto found = std::ranges::find(pages_, key, &CachedPage::key);
  return found != pages_.end() ? &*found : nullptr;
}

void HistoryReader::cache(CachedPage page) {
  std::erase_if(pages_, [&](const CachedPage& each) { return each.key == page.key; });
  pages_.push_back(std::move(page));
  if (pages_.size() > kPagesCached) pages_.pop_front();
}

}  // namespace redoubt::clusterd
