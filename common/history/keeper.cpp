#include "common/history/keeper.h"

#include <algorithm>

namespace redoubt::history {
namespace {

std::string_view value_of(const control::Entry* entry) {
  return entry != nullptr ? std::string_view(entry->value) : std::string_view();
}

Keeper::Step write_key(Keeper::Lookup keys, const std::string& name, std::optional<std::string> value) {
  const control::Entry* known = keys(name);
  return control::WriteKey{
      .name = name, .value = std::move(value), .if_version = known != nullptr ? known->version : topology::Version{}};
}

void list_sealed(Head& head, std::uint64_t page) {
  if (!head.sealed.empty() && head.sealed.back().last + 1 == page) {
    head.sealed.back().last = page;
  } else {
    head.sealed.push_back({page, page});
  }
}

void unlist_sealed(Head& head, std::uint64_t dropped) {
  const std::vector<std::uint64_t> pages = head.sealed_pages();
  head.sealed.clear();
  for (const std::uint64_t page : pages) {
    if (page != dropped) list_sealed(head, page);
  }
  head.dropped_page = dropped;
}

}  // namespace

Keeper::Step Keeper::next(Lookup keys, Source source, UnixMillis now) {
  Head head = TRY(decode_head(value_of(keys(head_key(log_)))));
  taken_ = head.taken;
  const bool had_frozen = head.frozen > 0;
  if (had_frozen) {
    const std::string_view page = value_of(keys(page_key(log_, head.open_page)));
    const Label label = TRY(decode_label(page));
    if (label.last < head.entries[head.frozen - 1].id) return copy_to_page(keys, head);
    release_frozen(head, label, page.size());
  }
  Intake intake = TRY(source(head.taken, limits_.batch_bytes));
  if (!had_frozen && intake.through <= head.taken) return drop_old(keys, std::move(head), now);
  take_in(head, std::move(intake));
  freeze_oldest(head);
  return write_key(keys, head_key(log_), encode_head(head));
}

Keeper::Step Keeper::copy_to_page(Lookup keys, const Head& head) const {
  const std::string name = page_key(log_, head.open_page);
  Page page = TRY(decode_page(value_of(keys(name))));
  for (Entry entry : std::span(head.entries).first(head.frozen)) {
    if (!page.empty() && entry.id <= page.back().id) continue;
    entry.subject.reset();
    entry.gist.reset();
    page.push_back(std::move(entry));
  }
  return write_key(keys, name, encode_page(page, limits_.fair));
}

void Keeper::release_frozen(Head& head, const Label& page, std::size_t stored_bytes) const {
  head.paged = head.entries[head.frozen - 1].id;
  head.entries.erase(head.entries.begin(), head.entries.begin() + static_cast<std::ptrdiff_t>(head.frozen));
  head.frozen = 0;
  if (page.size >= limits_.page_bytes || stored_bytes >= limits_.page_bytes / 3) list_sealed(head, head.open_page++);
}

void Keeper::freeze_oldest(Head& head) const {
  std::size_t bytes = 0;
  for (const Entry& entry : head.entries) bytes += entry.bytes();
  if (bytes <= limits_.head_bytes) return;
  while (bytes > limits_.head_bytes / 2) bytes -= head.entries[head.frozen++].bytes();
}

Keeper::Step Keeper::drop_old(Lookup keys, Head head, UnixMillis now) {
  if (head.dropped_page && keys(page_key(log_, *head.dropped_page)) != nullptr) {
    return write_key(keys, page_key(log_, *head.dropped_page), std::nullopt);
  }
  const std::pair occasion(head.open_page, std::chrono::floor<std::chrono::hours>(now));
  if (reviewed_ == occasion) return std::nullopt;
  const std::vector<std::uint64_t> numbers = head.sealed_pages();
  std::erase_if(pages_, [&](const auto& known) { return !std::ranges::binary_search(numbers, known.first); });
  std::vector<SealedPage> sealed;
  for (const std::uint64_t number : numbers) {
    const control::Entry* stored = keys(page_key(log_, number));
    KnownPage& known = pages_[number];
    if (stored == nullptr) continue;  // Not yet learnt here, so the log only seems smaller.
    if (known.version != stored->version) known = {stored->version, TRY(decode_label(stored->value))};
    sealed.push_back({number, stored->value.size(), &known.label});
  }
  if (std::optional<Removal> removal = next_removal(sealed, limits_, now)) {
    return remove(keys, std::move(head), std::move(*removal));
  }
  if (sealed.size() == numbers.size()) reviewed_ = occasion;
  return std::nullopt;
}

// The head admits a loss before it happens.
Keeper::Step Keeper::remove(Lookup keys, Head head, Removal removal) const {
  const std::string name = page_key(log_, removal.page);
  const std::optional<UnixMillis> admitted = head.dropped_until;
  Page kept;
  if (removal.excess.empty()) {
    head.note_dropped(pages_.at(removal.page).label.newest);
  } else {
    Page page = TRY(decode_page(value_of(keys(name))));
    for (Entry& entry : page) {
      const auto excess = removal.excess.find(share_of(entry));
      if (excess == removal.excess.end() || excess->second == 0) {
        kept.push_back(std::move(entry));
      } else {
        --excess->second;
        head.note_dropped(entry.at);
      }
    }
  }
  if (kept.empty()) unlist_sealed(head, removal.page);
  if (kept.empty() || head.dropped_until != admitted) return write_key(keys, head_key(log_), encode_head(head));
  return write_key(keys, name, encode_page(kept, limits_.fair));
}

}  // namespace redoubt::history
