#include "clusterd/backups/recorder.h"

#include "clusterd/backups/streams.h"

namespace redoubt::clusterd::backups {
namespace {

constexpr Seconds kSegmentPeriod{1};
constexpr Millis kRedialPause{50};
constexpr Millis kUploadPause{500};
constexpr Seconds kWindDownTime{2};
constexpr std::size_t kMostWaitingBytes = 128 << 20;
constexpr std::size_t kCutOverhead = 16 << 10;  // For its copy of the page.
constexpr std::size_t kCutsPerUpload = 16;

Pager resume_pager(const Services& services, const Archive& archive, const topology::GroupId& group) {
  const Page* last = archive.newest_page_of(group);
  return {archive.subject, group, last, last != nullptr && Streams(archive).can_restore_end_of(*last),
          [&services] { return services.new_id(); }};
}

// A page is stored only after its segments, and only as it is at the last of its cuts.
Status store_cuts(const Vault& vault, const std::vector<std::shared_ptr<const Cut>>& cuts) {
  for (std::size_t i = 0; i < cuts.size(); ++i) {
    const Page& page = cuts[i]->page;
    if (!cuts[i]->segment.empty())
      TRY(vault.store().put(segment_name(page, page.segments.size() - 1), cuts[i]->segment));
    if (i + 1 == cuts.size() || cuts[i + 1]->page.id != page.id) TRY(vault.put(entry_name(page), encode_entry(page)));
  }
  return {};
}

}  // namespace

Recorder::Recorder(Services& services, const Archive& archive, const topology::Group& group, std::size_t& waiting_bytes,
                   std::function<void(const std::string&)> on_gap)
    : services_(services),
      waiting_bytes_(waiting_bytes),
      on_gap_(std::move(on_gap)),
      pager_(resume_pager(services, archive, topology::group_id(archive.subject.fleet, group))),
      restorable_through_(services.loop.wall()),
      gap_cause_("backups were off, or no cluster daemon was reading it") {
  if (const Page* last = archive.newest_page_of(topology::group_id(archive.subject.fleet, group))) {
    restorable_through_ = last->to;
    stored_page_ = last->id;
  }
}

Recorder::~Recorder() { waiting_bytes_ -= own_bytes_; }

void Recorder::tick(const topology::Group& group) {
  const Instant now = services_.loop.now();
  left_at_.reset();
  if (!tap_ && now >= next_dial_ && waiting_bytes_ <= kMostWaitingBytes / 2) open(group);
  if (now >= next_cut_ || pager_.wants_cut()) cut(false);
  upload();
}

bool Recorder::wind_down() {
  const Instant now = services_.loop.now();
  if (!left_at_) left_at_ = now;
  if (tap_ && now - *left_at_ >= kWindDownTime) close({});
  cut(false);
  upload();
  return !tap_ && sealing_ == 0 && waiting_.empty();
}

void Recorder::doubt_base(UnixMillis at) {
  if (!restorable_from_ || at < *restorable_from_) return;
  restorable_from_.reset();
  pager_.forget_base();
}

void Recorder::open(const topology::Group& group) {
  const auto on_opening = [this](const backup::TapOpening& opening) {
    has_tried_ = is_open_ = true;
    if (pager_.on_opening(opening)) on_gap_(gap_cause_);
  };
  tap_ = std::make_unique<TapLink>(services_, group, backup::TapRequest{.resume = pager_.resume_point()},
                                   TapLink::Handlers{on_opening, [this](const auto& record) { on_record(record); },
                                                     [this](const Error& why) { close(why); }});
}

void Recorder::on_record(const backup::Record& record) {
  if (const Status taken = pager_.on_record(record); !taken) return close(taken.error());
  if (record.kind != backup::Record::Kind::kKept) return;
  tap_error_.clear();
  if (pager_.wants_cut()) cut(false);
  if (waiting_bytes_ > kMostWaitingBytes && own_bytes_ > 0) close({"the destination does not keep up with the stream"});
}

void Recorder::close(const Error& why) {
  if (std::exchange(is_open_, false)) gap_cause_ = why.message;
  tap_.reset();
  has_tried_ = true;
  tap_error_ = why.message;
  next_dial_ = services_.loop.now() + kRedialPause;
  cut(true);
}

void Recorder::cut(bool is_last) {
  std::optional<Cut> made = pager_.cut(is_last);
  if (!made) return;
  next_cut_ = services_.loop.now() + kSegmentPeriod;
  const std::size_t size = made->segment.size();
  own_bytes_ += size;
  waiting_bytes_ += size;
  ++sealing_;
  const auto seal = [&vault = services_.vault, cut = std::make_shared<Cut>(std::move(*made))] {
    if (!cut->segment.empty()) {
      cut->segment = vault.seal(segment_name(cut->page, cut->page.segments.size() - 1), cut->segment);
      cut->segment.shrink_to_fit();
    }
    return std::move(*cut);
  };
  services_.sealers.lane().run(lifetime_, seal, [this, size](Cut sealed) {
    --sealing_;
    own_bytes_ -= size;
    waiting_bytes_ -= size;
    enqueue(std::move(sealed));
  });
}

void Recorder::enqueue(Cut sealed) {
  // A cut with no segment only moves its page's end on, as the next one does.
  const bool supersedes = waiting_.size() > kCutsPerUpload && waiting_.back()->segment.empty() &&
                          waiting_.back()->page.id == sealed.page.id;
  const std::size_t size = sealed.segment.size() + (supersedes ? 0 : kCutOverhead);
  if (supersedes) waiting_.pop_back();
  own_bytes_ += size;
  waiting_bytes_ += size;
  waiting_.push_back(std::make_shared<const Cut>(std::move(sealed)));
  upload();
}

void Recorder::upload() {
  if (uploading_ || waiting_.empty() || services_.loop.now() < next_upload_) return;
  uploading_ = true;
  const auto count = static_cast<std::ptrdiff_t>(std::min(waiting_.size(), kCutsPerUpload));
  const std::vector cuts(waiting_.begin(), waiting_.begin() + count);
  const auto on_stored = [this, count](const Status& stored) {
    uploading_ = false;
    store_error_ = stored ? "" : stored.error().message;
    if (!stored) return void(next_upload_ = services_.loop.now() + kUploadPause);
    for (std::ptrdiff_t i = 0; i < count; ++i, waiting_.pop_front()) {
      const Cut& cut = *waiting_.front();
      own_bytes_ -= cut.segment.size() + kCutOverhead;
      waiting_bytes_ -= cut.segment.size() + kCutOverhead;
      if (cut.has_base) restorable_through_ = cut.page.to;
      restorable_from_ = cut.has_base ? std::optional(restorable_from_.value_or(cut.page.to)) : std::nullopt;
      stored_page_ = cut.page.id;
    }
    upload();
  };
  services_.uploaders.lane().run(
      lifetime_, [&vault = services_.vault, cuts] { return store_cuts(vault, cuts); }, on_stored);
}

}  // namespace redoubt::clusterd::backups
