#include "server/engine/transaction.h"

#include <algorithm>

namespace redoubt::server {

StoredRequest::StoredRequest(Argv argv) {
  std::size_t size = 0;
  for (const std::string_view word : argv) size += word.size();
  text_.resize(size);
  views_.reserve(argv.size());
  char* at = text_.data();
  for (const std::string_view word : argv) {
    views_.emplace_back(at, word.size());
    at = std::ranges::copy(word, at).out;
  }
}

void Transaction::add(const Command& command, Argv argv, Flag call_flags) {
  if (command.name == "select") last_select = queue.size();
  queue.push_back({&command, StoredRequest(argv)});
  bytes += sizeof(Queued) + queue.back().request.bytes();
  any_has = any_has | call_flags;
  any_lacks = any_lacks | without(Flag::kLoading | Flag::kStale, call_flags);
}

}  // namespace redoubt::server
