#include "clusterd/backups/streams.h"

#include <algorithm>

namespace redoubt::clusterd::backups {

Streams::Streams(const Archive& archive) {
  for (const auto& [id, manifest] : archive.manifests) {
    for (const Snapshot& snapshot : manifest->snapshots) {
      if (!archive.damage.contains(snapshot.object))
        bases_[snapshot.opening.claims.group].push_back({manifest.get(), &snapshot});
    }
  }
  for (const auto& [id, page] : archive.pages) {
    if (page->empty_start) bases_[page->group].push_back({nullptr, &*page->empty_start});
  }
  for (auto& [group, bases] : bases_) {
    std::ranges::sort(bases, std::greater(), [](const Base& base) { return base.snapshot->opening.at; });
  }
  for (const auto& [id, page] : archive.pages) split(archive, *page);
  link();
}

void Streams::split(const Archive& archive, const Page& page) {
  std::size_t first = 0;
  const auto time_before = [&](std::size_t segment) {
    return segment == 0 ? page.from : page.segments[segment - 1].through;
  };
  for (std::size_t end = 0; end <= page.segments.size(); ++end) {
    const bool is_last = end == page.segments.size();
    if (!is_last && (archive.damage.empty() || !archive.damage.contains(segment_name(page, end)))) continue;
    stretches_.push_back(
        {&page, first, end, time_before(first), is_last ? page.to : time_before(end), page.offset_before(end)});
    first = end + 1;
  }
}

void Streams::link() {
  std::map<std::string_view, Stretch*> ends;
  for (Stretch& stretch : stretches_) ends[stretch.page->id] = &stretch;
  const auto before = [&](const Stretch& stretch) {
    const auto found = stretch.first_segment == 0 ? ends.find(stretch.page->previous) : ends.end();
    return found != ends.end() && found->second->end() >= stretch.start() ? found->second : nullptr;
  };
  for (Stretch& stretch : stretches_) {
    stretch.previous = before(stretch);
    std::size_t steps = 0;
    for (Stretch* older = before(stretch); older != nullptr && older->end() > stretch.start() && ++steps < ends.size();
         older = before(*older)) {
      if (older->page->start.stream != stretch.page->start.stream)
        older->kept_end = std::min(older->kept_end, stretch.start());
    }
  }
}

void Streams::walk(const Stretch& last, FunctionRef<bool(const Base&, const std::vector<Lineage::Link>&)> visit) const {
  const auto bases = bases_.find(last.page->group);
  if (bases == bases_.end()) return;
  std::vector<Lineage::Link> links;
  topology::ReplOffset until = last.kept_end;
  for (const Stretch* stretch = &last; stretch != nullptr && links.size() < stretches_.size();
       stretch = stretch->previous) {
    links.push_back({stretch, until});
    for (const Base& base : bases->second) {
      const backup::StreamPlace& place = base.snapshot->opening.place;
      const bool is_within = place.offset >= stretch->start() && place.offset <= until;
      if (is_within && stretch->page->leads_through(place) && visit(base, links)) return;
    }
    until = std::min(until, stretch->start());
  }
}

std::optional<Lineage> Streams::lineage(const Stretch& last, UnixMillis at) const {
  std::optional<Lineage> found;
  walk(last, [&](const Base& base, const std::vector<Lineage::Link>& links) {
    if (base.snapshot->opening.at <= at) found = {base.manifest, base.snapshot, {links.rbegin(), links.rend()}};
    return found.has_value();
  });
  return found;
}

std::optional<UnixMillis> Streams::earliest(const Stretch& stretch) const {
  UnixMillis first = UnixMillis::max();
  walk(stretch, [&](const Base& base, const auto&) {
    first = std::min(first, base.snapshot->opening.at);
    return first <= stretch.from;
  });
  return first <= stretch.to ? std::optional(std::max(first, stretch.from)) : std::nullopt;
}

bool Streams::can_restore_end_of(const Page& page) const {
  return std::ranges::any_of(stretches_, [&](const Stretch& stretch) {
    return stretch.page == &page && stretch.end_segment == page.segments.size() && earliest(stretch);
  });
}

}  // namespace redoubt::clusterd::backups
