#include "server/fleet/proxies/reply_log.h"

#include "common/tunnel/varint.h"

namespace redoubt::server {
namespace {

constexpr std::size_t kIdleLogCapacity = 1024;

std::optional<std::string_view> take_reply(std::string_view& packed) {
  const std::optional<std::uint64_t> length = tunnel::take_varint(packed);
  if (!length || *length > packed.size()) return std::nullopt;
  const std::string_view reply = packed.substr(0, *length);
  packed.remove_prefix(*length);
  return reply;
}

}  // namespace

void ReplyLog::continue_at(std::uint64_t number) {
  if (number == end_) return;
  packed_.clear(kIdleLogCapacity);
  first_ = end_ = number;
}

void ReplyLog::add(std::uint64_t first, std::string_view reply) {
  continue_at(first);
  tunnel::put_varint(packed_, reply.size());
  packed_.append(reply);
  ++end_;
}

void ReplyLog::add_packed(std::uint64_t first, std::string_view packed) {
  continue_at(first);
  while (const std::optional<std::string_view> reply = take_reply(packed)) add(end_, *reply);
}

void ReplyLog::forget_through(std::uint64_t number) {
  if (number >= end_ - 1) {
    first_ = end_;
    return packed_.clear(kIdleLogCapacity);
  }
  std::string_view rest = packed_.view();
  for (; first_ <= number && first_ != end_; ++first_) take_reply(rest);
  packed_.consume(packed_.size() - rest.size());
}

void ReplyLog::for_each(FunctionRef<void(std::uint64_t, std::string_view)> visit) const {
  std::string_view rest = packed_.view();
  for (std::uint64_t number = first_; number != end_; ++number) visit(number, *take_reply(rest));
}

}  // namespace redoubt::server
