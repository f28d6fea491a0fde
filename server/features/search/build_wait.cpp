#include "server/features/search/build_wait.h"

#include <algorithm>
#include <utility>

#include "server/engine/dispatcher.h"
#include "server/features/search/index.h"
#include "server/features/search/indexes.h"

namespace redoubt::server {
namespace {

constexpr Seconds kPatience{5};

}  // namespace

BuildWait::BuildWait(const Clock& clock, Dispatcher& dispatcher, const Indexes& indexes)
    : clock_(clock), dispatcher_(dispatcher), indexes_(indexes) {
  enabled = false;
  dispatcher.add_gate(GateOrder::kPause, *this);
}

void BuildWait::on_build_begun() {
  enabled = true;
  patience_ends_ = clock_.now() + kPatience;
  ++building_;
}

void BuildWait::on_progress() {
  if (!enabled) return;
  const auto building = static_cast<std::size_t>(
      std::ranges::count_if(indexes_.all(), [](const auto& entry) { return entry.second->scan_cursor.has_value(); }));
  enabled = building > 0 && clock_.now() < patience_ends_;
  if (std::exchange(building_, building) != building || !enabled) dispatcher_.reconsider();
}

Verdict BuildWait::admit(const Request& request) {
  if (request.command.name != "ft.search") return Verdict::admit();
  const auto found = indexes_.all().find(request.argv[1]);
  return found != indexes_.all().end() && found->second->scan_cursor ? Verdict::postpone() : Verdict::admit();
}

}  // namespace redoubt::server
