// A backup's entries, one to a line, or else the records of a tap. Any archive that reads must be safe to plan from.
#include "clusterd/backups/moments.h"
#include "clusterd/backups/pager.h"
#include "clusterd/backups/retention.h"
#include "common/base/split.h"
#include "tests/fuzz/target.h"

namespace redoubt::fuzz {
namespace {

using namespace clusterd::backups;
using Kind = backup::Record::Kind;

const backup::TapOpening kOpening{
    .place = {"stream"}, .at = unix_millis(10), .claims = {.group = {"shop"}, .owned = SlotSet::all()}};

std::optional<Cut> cut_from(std::string_view records) {
  Pager pager({}, kOpening.claims.group, nullptr, false, [] { return "page"; });
  pager.on_opening(kOpening);
  for (;;) {
    const Result<std::optional<backup::Record>> record = backup::take_record(records);
    if (!record || !*record || !pager.on_record(**record)) return pager.cut(true);
  }
}

}  // namespace

std::vector<std::string> seeds() {
  std::string records;
  backup::append_record(records, Kind::kTime, unix_millis(11));
  backup::append_record(records, Kind::kClaims, backup::encode(kOpening.claims));
  backup::append_record(records, Kind::kBytes, "*1\r\n$4\r\nPING\r\n");
  backup::append_record(records, Kind::kKept, unix_millis(12));
  const Manifest manifest{.id = "backup", .snapshots = {{"object", 0, kOpening}}};
  return {records, encode_entry(manifest) + "\n" + encode_entry(cut_from(records)->page)};
}

bool run(std::string_view input) {
  if (!input.starts_with('{')) return cut_from(input).has_value();
  Archive archive;
  for (const std::string_view line : split(input, '\n')) {
    if (Result<Page> page = decode_entry<Page>(line)) archive.pages[page->id] = std::make_shared<Page>(*page);
    if (Result<Manifest> manifest = decode_entry<Manifest>(line))
      archive.manifests[manifest->id] = std::make_shared<Manifest>(*manifest);
  }
  const std::vector<Span> spans = restorable_spans(archive);
  for (const Span& span : spans) {
    SlotSet slots;
    for (const Piece& piece : or_throw(plan_for_moment(archive, span.to)).pieces) {
      REDOUBT_CHECK(!slots.intersects(piece.slots));
      slots = slots | piece.slots;
    }
    REDOUBT_CHECK(slots == SlotSet::all());
    plan_pruning(archive, span.to, {});
  }
  return !spans.empty();
}

}  // namespace redoubt::fuzz
