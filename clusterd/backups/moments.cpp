#include "clusterd/backups/moments.h"

#include <algorithm>

#include "clusterd/backups/streams.h"
#include "common/topology/backup_changes.h"

namespace redoubt::clusterd::backups {
namespace {

constexpr Millis kOneMoment{1};

// A time through which one group can be rebuilt, and its claims stay the same.
struct Holding {
  Span span;
  const backup::Claims* claims;
  const Stretch* stretch;
};

std::vector<Holding> holdings_in(const Archive& archive, const Streams& streams) {
  std::vector<Holding> holdings;
  for (const Stretch& stretch : streams.stretches()) {
    const std::optional<UnixMillis> earliest = streams.earliest(stretch);
    if (!earliest) continue;
    const std::vector<ClaimsChange>& changes = stretch.page->claims;
    const auto was_kept = [&](std::size_t i) {
      return i == 0 ||
             (i < changes.size() && (stretch.kept_end == stretch.end() || changes[i].offset < stretch.kept_end));
    };
    for (std::size_t i = 0; was_kept(i); ++i) {
      const Span span{std::max(*earliest, changes[i].at),
                      was_kept(i + 1) ? std::min(stretch.to, changes[i + 1].at - kOneMoment) : stretch.to};
      if (span.from <= span.to && speaks_for(changes[i].claims, archive.subject))
        holdings.push_back({span, &changes[i].claims, &stretch});
    }
  }
  return holdings;
}

std::vector<Span> spans_with_every_slot(const std::vector<Holding>& holdings) {
  std::map<UnixMillis, std::vector<std::pair<const backup::Claims*, int>>> edges;
  for (const Holding& holding : holdings) {
    edges[holding.span.from].emplace_back(holding.claims, 1);
    edges[holding.span.to + kOneMoment].emplace_back(holding.claims, -1);
  }
  std::vector<int> claimants(kSlotCount);
  std::size_t unclaimed = kSlotCount;
  std::vector<Span> spans;
  for (const auto& [time, changes] : edges) {
    const bool was_whole = unclaimed == 0;
    for (const auto& [claims, step] : changes) {
      for (const Slot slot : (claims->owned | claims->arrived).slots()) {
        int& count = claimants[index_of(slot)];
        unclaimed -= count == 0 ? 1 : 0;
        unclaimed += (count += step) == 0 ? 1 : 0;
      }
    }
    if (!was_whole && unclaimed == 0) spans.push_back({time, time});
    if (was_whole) spans.back().to = time - kOneMoment;
  }
  return spans;
}

// A slot goes to the owner that has heard the most. If its old owner has let go and its new one does not know yet, it
// goes to the group where it has arrived. Of equals, the last in the list wins.
std::vector<SlotSet> share_slots(const std::vector<const backup::Claims*>& claims) {
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < claims.size(); ++i) order.push_back(i);
  std::ranges::sort(order, std::greater(), [&](std::size_t i) { return std::pair(claims[i]->handoff, i); });
  std::vector<SlotSet> shares(claims.size());
  SlotSet left = SlotSet::all();
  for (const auto kind : {&backup::Claims::owned, &backup::Claims::arrived}) {
    for (const std::size_t i : order) {
      shares[i] = shares[i] | (left & claims[i]->*kind);
      left = left - shares[i];
    }
  }
  return shares;
}

std::vector<Slice> slices_of(const Lineage& lineage, UnixMillis at) {
  const topology::ReplOffset from = lineage.snapshot->opening.place.offset;
  std::vector<Slice> slices;
  for (const auto& [stretch, until] : lineage.links) {
    const Page& page = *stretch->page;
    for (std::size_t i = stretch->first_segment; i < stretch->end_segment && page.offset_before(i) < until; ++i) {
      const Segment& segment = page.segments[i];
      if (segment.end > from)
        slices.push_back({segment_name(page, i), segment.bytes, page.offset_before(i), from, until});
      if (segment.through >= at && stretch == lineage.links.back().stretch) break;
    }
  }
  return slices;
}

Error refuse_moment(const Archive& archive, UnixMillis at) {
  const std::optional<UnixMillis> nearest = nearest_moment(restorable_spans(archive), at);
  std::string text = fmt::format("{} cannot be restored to {}", archive.subject.title(), topology::utc_text(at));
  text += nearest ? fmt::format("; the nearest moment that can be is {} ({})", topology::utc_text(*nearest),
                                count_of(*nearest))
                  : ", or to any other moment";
  if (const auto problems = archive.problems(); !problems.empty()) text += "; " + problems.front();
  return {text};
}

std::shared_ptr<const Manifest> manifest_before(const Archive& archive, UnixMillis at) {
  std::shared_ptr<const Manifest> latest;
  for (const auto& [id, manifest] : archive.manifests) {
    if (!latest || (manifest->at() <= at && (latest->at() > at || manifest->at() > latest->at()))) latest = manifest;
  }
  return latest;
}

}  // namespace

std::string_view SliceCutter::take(const backup::Record& record) {
  const std::uint64_t start = offset_;
  if (record.kind == backup::Record::Kind::kTime) {
    has_passed_ |= record.time() > at_ && start >= number(slice_.from) && start < number(slice_.until);
    return {};
  }
  offset_ += record.payload.size();
  const std::uint64_t first = std::max(start, number(slice_.from));
  const std::uint64_t end = std::min(offset_, number(slice_.until));
  return has_passed_ || first >= end ? std::string_view() : record.payload.substr(first - start, end - first);
}

std::vector<Span> restorable_spans(const Archive& archive) {
  if (archive.manifests.empty()) return {};
  const Streams streams(archive);
  std::vector<Span> parts = spans_with_every_slot(holdings_in(archive, streams));
  for (const auto& [id, manifest] : archive.manifests) {
    if (manifest->is_whole() && archive.is_intact(*manifest)) parts.push_back({manifest->at(), manifest->at()});
  }
  std::ranges::sort(parts, {}, &Span::from);
  std::vector<Span> spans;
  for (const Span& part : parts) {
    if (spans.empty() || part.from > spans.back().to + kOneMoment) spans.push_back(part);
    spans.back().to = std::max(spans.back().to, part.to);
  }
  return spans;
}

std::optional<UnixMillis> nearest_moment(const std::vector<Span>& spans, UnixMillis at) {
  std::optional<UnixMillis> nearest;
  for (const Span& span : spans) {
    const UnixMillis closest = std::clamp(at, span.from, span.to);
    if (!nearest || std::chrono::abs(closest - at) < std::chrono::abs(*nearest - at)) nearest = closest;
  }
  return nearest;
}

RestorePlan plan_for_backup(const std::shared_ptr<const Manifest>& manifest) {
  std::vector<const Snapshot*> snapshots;
  std::vector<const backup::Claims*> claims;
  for (const Snapshot& snapshot : manifest->snapshots) {
    if (!speaks_for(snapshot.opening.claims, manifest->subject)) continue;
    snapshots.push_back(&snapshot);
    claims.push_back(&snapshot.opening.claims);
  }
  RestorePlan plan{.at = manifest->at(), .manifest = manifest, .spread = manifest->spread()};
  const std::vector<SlotSet> shares = share_slots(claims);
  for (std::size_t i = 0; i < shares.size(); ++i) {
    if (!shares[i].empty()) plan.pieces.push_back({*snapshots[i], {}, shares[i]});
  }
  return plan;
}

Result<RestorePlan> plan_for_moment(const Archive& archive, UnixMillis at) {
  const Streams streams(archive);
  std::vector<Holding> holdings = holdings_in(archive, streams);
  std::erase_if(holdings, [&](const Holding& holding) { return at < holding.span.from || at > holding.span.to; });
  if (archive.manifests.empty() || spans_with_every_slot(holdings).empty()) {
    for (const auto& [id, manifest] : archive.manifests) {
      if (manifest->at() == at && manifest->is_whole()) return plan_for_backup(manifest);
    }
    return refuse_moment(archive, at);
  }
  // Where two pages of a group overlap, the later knows more.
  std::ranges::sort(holdings, {},
                    [](const Holding& each) { return std::tie(each.stretch->from, each.stretch->page->id); });
  std::vector<const backup::Claims*> claims;
  for (const Holding& holding : holdings) claims.push_back(holding.claims);
  RestorePlan plan{.at = at, .manifest = manifest_before(archive, at)};
  const std::vector<SlotSet> shares = share_slots(claims);
  for (std::size_t i = 0; i < shares.size(); ++i) {
    if (shares[i].empty()) continue;
    const Lineage lineage = streams.lineage(*holdings[i].stretch, at).value();
    plan.pieces.push_back({*lineage.snapshot, slices_of(lineage, at), shares[i]});
  }
  // The users come with the first piece, so that one goes back to a backup if any does.
  std::ranges::partition(plan.pieces, [](const Piece& piece) { return !piece.snapshot.object.empty(); });
  return plan;
}

Result<RestorePlan> plan_for(const Archive& archive, const topology::RestoreOrder& order) {
  if (!order.backup) return plan_for_moment(archive, order.at);
  const auto found = archive.manifests.find(*order.backup);
  if (found != archive.manifests.end() && found->second->is_whole()) return plan_for_backup(found->second);
  for (const std::string& fault : archive.faults) {
    if (fault.find(*order.backup) != std::string::npos) return Error{fault};
  }
  return error("{} has no backup {}", archive.subject.title(), *order.backup);
}

}  // namespace redoubt::clusterd::backups
