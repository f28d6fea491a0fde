#include "clusterd/backups/pager.h"

#include <algorithm>

namespace redoubt::clusterd::backups {
namespace {

constexpr std::size_t kSegmentBytes = 4 << 20;
constexpr std::size_t kSegmentsPerPage = 256;
constexpr std::size_t kClaimsPerPage = 64;
// Hosts' clocks differ a little, so times may go back at a failover. More than this would put two states at one moment.
constexpr Seconds kLargestStepBack{5};

}  // namespace

Pager::Pager(Subject subject, topology::GroupId group, const Page* last, bool has_base,
             std::function<std::string()> new_id)
    : new_id_(std::move(new_id)),
      page_(last != nullptr ? *last : Page{.subject = std::move(subject), .group = std::move(group)}),
      is_stored_(last != nullptr),
      has_base_(has_base) {}

std::optional<backup::StreamPlace> Pager::resume_point() const {
  if (page_.claims.empty()) return std::nullopt;
  return backup::StreamPlace{page_.start.stream, page_.end()};
}

bool Pager::on_opening(const backup::TapOpening& opening) {
  const bool had_begun = !page_.id.empty();
  const bool is_rewound = opening.place.offset < page_.end();
  if (opening.resumes && !page_.claims.empty()) {
    std::erase_if(page_.claims, [&](const ClaimsChange& change) {
      return is_rewound && &change != &page_.claims.front() && change.offset >= opening.place.offset;
    });
    turn_page(opening.place);
    has_base_ &= !is_rewound;  // The base may hold what the group did not keep.
  } else {
    page_ = {.subject = page_.subject,
             .id = new_id_(),
             .group = page_.group,
             .start = opening.place,
             .from = opening.at,
             .to = opening.at - Millis(1),
             .claims = {{opening.at, opening.place.offset, opening.claims}}};
    is_stored_ = false;
    has_base_ = opening.keys == 0 && opening.claims.owned.empty();
    if (has_base_) page_.empty_start = {.opening = opening};
    base_.reset();
    last_gap_ = opening.place.offset;
  }
  page_.branch = opening.branch;
  if (base_ && !page_.leads_through(*base_)) base_.reset();
  end_ = kept_end_ = opening.place.offset;
  return had_begun && !opening.resumes;
}

void Pager::turn_page(backup::StreamPlace start) {
  if (std::exchange(is_stored_, false)) {
    page_.previous = std::exchange(page_.id, new_id_());
    page_.empty_start.reset();
  }
  page_.from = std::max(page_.from, page_.to);
  page_.segments.clear();
  page_.claims = {{page_.from, start.offset, page_.claims.back().claims}};
  page_.start = std::move(start);
}

Status Pager::on_record(const backup::Record& record) {
  using Kind = backup::Record::Kind;
  if (record.kind == Kind::kKept) return keep(record.time());
  if (record.kind == Kind::kClaims) {
    new_claims_.push_back({time_, end_, TRY(backup::decode<backup::Claims>(record.payload))});
    return {};
  }
  if (record.kind == Kind::kTime) {
    time_ = record.time();
    has_writes_ = true;
  } else if (record.kind == Kind::kBytes) {
    end_ = topology::ReplOffset{number(end_) + record.payload.size()};
  } else {
    return error("it sent a record of an unknown kind");
  }
  backup::append_record(records_, record.kind, record.payload);
  return {};
}

Status Pager::keep(UnixMillis through) {
  if (through < page_.to - kLargestStepBack) {
    page_.claims.clear();
    return error("its clock has gone back");
  }
  for (ClaimsChange& change : std::exchange(new_claims_, {})) {
    if (change.claims != page_.claims.back().claims) page_.claims.push_back(std::move(change));
  }
  page_.to = std::max(page_.to, through);
  kept_size_ = records_.size();
  kept_end_ = end_;
  has_grown_ = true;
  return {};
}

void Pager::on_snapshot(const backup::StreamPlace& place) {
  if (page_.leads_through(place) && place.offset >= last_gap_) base_ = place;
}

bool Pager::wants_cut() const { return has_grown_ && (kept_size_ >= kSegmentBytes || has_reached_base()); }

std::optional<Cut> Pager::cut(bool is_last) {
  std::optional<Cut> cut;
  if ((std::exchange(has_grown_, false) || (is_last && kept_size_ > 0)) && !page_.claims.empty()) {
    cut.emplace();
    // An idle group's stream holds only markers, which can wait.
    if (kept_size_ > 0 && (has_writes_ || is_last || kept_size_ >= kSegmentBytes || has_reached_base())) {
      page_.segments.push_back({kept_end_, page_.to, kept_size_});
      cut->segment = std::exchange(records_, records_.substr(kept_size_));
      cut->segment.resize(std::exchange(kept_size_, 0));
      has_writes_ = !records_.empty();
    }
    cut->page = page_;
    cut->has_base = has_base_ || has_reached_base();
    is_stored_ = true;
    // A page ends soon after each snapshot, so that pruning can follow the snapshots closely.
    if (has_reached_base() || page_.segments.size() >= kSegmentsPerPage || page_.claims.size() >= kClaimsPerPage) {
      if (has_reached_base()) has_base_ = std::exchange(base_, std::nullopt).has_value();
      turn_page({page_.start.stream, page_.end()});
    }
  }
  if (is_last) {
    records_.clear();
    new_claims_.clear();
    kept_size_ = 0;
    has_writes_ = false;
  }
  return cut;
}

}  // namespace redoubt::clusterd::backups
