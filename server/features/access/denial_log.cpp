#include "server/features/access/denial_log.h"

#include <algorithm>

namespace redoubt::server {

void DenialLog::add(const Denial& denial, std::string_view user, std::string_view context, std::string client,
                    UnixMillis now) {
  constexpr std::size_t kLongestName = 1024;
  ++totals[static_cast<int>(denial.reason)];
  Entry entry{{denial.reason, denial.object.substr(0, kLongestName)},
              std::string(user.substr(0, kLongestName)),
              context,
              std::move(client),
              next_id_,
              1,
              now,
              now};
  const auto repeated = std::ranges::find_if(entries_, [&](const Entry& old) {
    return old.denial.reason == denial.reason && old.denial.object == entry.denial.object && old.user == entry.user &&
           old.context == context && now - old.last <= Seconds(60);
  });
  if (repeated == entries_.end()) {
    ++next_id_;
  } else {
    entry.id = repeated->id;
    entry.count += repeated->count;
    entry.first = repeated->first;
    entries_.erase(repeated);
  }
  entries_.push_front(std::move(entry));
  while (std::ssize(entries_) > max_entries) entries_.pop_back();
}

void DenialLog::reply(resp::Writer& reply, std::size_t most, UnixMillis now) const {
  constexpr std::string_view kReasons[] = {"database", "command", "key", "channel", "auth"};
  const std::size_t count = std::min(most, entries_.size());
  reply.array(count);
  for (std::size_t i = 0; i < count; ++i) {
    const Entry& entry = entries_[i];
    reply.map(10);
    reply.field("count").integer(entry.count);
    reply.field("reason").bulk(kReasons[static_cast<int>(entry.denial.reason)]);
    reply.field("context").bulk(entry.context);
    reply.field("object").bulk(entry.denial.object);
    reply.field("username").bulk(entry.user);
    reply.field("age-seconds").number(std::chrono::duration<double>(now - entry.last).count());
    reply.field("client-info").bulk(entry.client);
    reply.field("entry-id").integer(entry.id);
    reply.field("timestamp-created").integer(count_of(entry.first));
    reply.field("timestamp-last-updated").integer(count_of(entry.last));
  }
}

}  // namespace redoubt::server
