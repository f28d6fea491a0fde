#include "common/history/log.h"

#include <fmt/format.h>
#include <lzf.h>

#include <algorithm>
#include <map>

#include "common/base/check.h"
#include "common/topology/json.h"

namespace redoubt::history {
namespace {

constexpr std::size_t kLargestJson = 8 * 1024 * 1024;
constexpr std::uint64_t kMostPagesListed = 100'000;

std::string pack(Label label, const std::string& text) {
  label.format = kFormat;
  label.size = text.size();
  std::string packed(text.size() + text.size() / 16 + 64, '\0');  // LZF adds at most 4%.
  packed.resize(lzf_compress(text.data(), static_cast<unsigned>(text.size()), packed.data(),
                             static_cast<unsigned>(packed.size())));
  REDOUBT_CHECK(!packed.empty());
  return json::encode(label) + '\n' + packed;
}

template <typename T>
Result<T> unpack(std::string_view value) {
  if (value.empty()) return T{};
  std::string text(TRY(decode_label(value)).size, '\0');
  const std::string_view packed = value.substr(value.find('\n') + 1);
  if (packed.empty() || text.empty() ||
      lzf_decompress(packed.data(), static_cast<unsigned>(packed.size()), text.data(),
                     static_cast<unsigned>(text.size())) != text.size()) {
    return error("it is damaged");
  }
  return json::decode<T>(text);
}

bool ids_rise(const std::vector<Entry>& entries) {
  return std::ranges::adjacent_find(entries, std::greater_equal(), &Entry::id) == entries.end();
}

bool spans_are_sound(const Head& head) {
  std::uint64_t previous = 0;
  std::uint64_t listed = 0;
  for (const auto& [first, last] : head.sealed) {
    if (first <= previous || last < first || last >= head.open_page || last - first >= kMostPagesListed) return false;
    listed += last - first + 1;
    previous = last;
  }
  return listed <= kMostPagesListed;
}

}  // namespace

std::string_view name_of(Log log) {
  constexpr std::string_view kNames[] = {"events", "failovers", "jobs", "audit"};
  return kNames[static_cast<std::size_t>(log)];
}

std::string head_key(Log log) { return fmt::format("history/{}", name_of(log)); }
std::string page_key(Log log, std::uint64_t page) { return fmt::format("pages/{}/{:012}", name_of(log), page); }

std::size_t Entry::bytes() const {
  constexpr std::size_t kFields = 100;
  std::size_t total = kFields + record.size();
  for (const std::string& group : groups) total += group.size();
  return total;
}

std::vector<std::uint64_t> Head::sealed_pages() const {
  std::vector<std::uint64_t> pages;
  for (const auto& [first, last] : sealed) {
    for (std::uint64_t page = first; page <= last; ++page) pages.push_back(page);
  }
  return pages;
}

void Head::note_dropped(UnixMillis until) { dropped_until = std::max(until, dropped_until.value_or(until)); }

std::string_view share_of(const Entry& entry) { return entry.groups.empty() ? std::string_view() : entry.groups[0]; }

std::string encode_head(const Head& head) { return pack({}, json::encode(head)); }

std::string encode_page(const Page& page, bool with_shares) {
  Label label{.last = page.empty() ? 0 : page.back().id, .count = page.size()};
  std::map<std::string_view, std::uint64_t> shares;
  for (const Entry& entry : page) {
    label.newest = std::max(label.newest, entry.at);
    if (with_shares) ++shares[share_of(entry)];
  }
  for (const auto& [group, count] : shares) label.shares.push_back({std::string(group), count});
  return pack(std::move(label), json::encode(page));
}

Result<Label> decode_label(std::string_view value) {
  if (value.empty()) return Label{};
  const std::size_t end = value.find('\n');
  if (end == std::string_view::npos) return error("it is damaged");
  Label label = TRY(json::decode<Label>(value.substr(0, end)));
  if (label.format != kFormat) return error("it is in format {}, and this release reads {}", label.format, kFormat);
  if (label.size > kLargestJson) return error("it is damaged");
  return label;
}

Result<Head> decode_head(std::string_view value) {
  Head head = TRY(unpack<Head>(value));
  if (head.frozen > head.entries.size() || !ids_rise(head.entries) || !spans_are_sound(head)) {
    return error("it is damaged");
  }
  return head;
}

Result<Page> decode_page(std::string_view value) {
  Page page = TRY(unpack<Page>(value));
  if (!ids_rise(page)) return error("it is damaged");
  return page;
}

}  // namespace redoubt::history
