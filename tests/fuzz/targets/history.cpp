// A stored head or page of the history, or the audit log's outbox. JSON is also tried as a head's, compressed.
#include <lzf.h>

#include "common/history/filter.h"
#include "common/history/keeper.h"
#include "tests/fuzz/target.h"

namespace redoubt::fuzz {
namespace {

using namespace history;

constexpr std::string_view kCalls =
    R"({"format":1,"items":[{"id":3,"at":5,"actor":"a","path":"/api/v1/groups","request":"{\"name\":\"g\"}"},)"
    R"({"id":4,"at":6,"path":"/api/v1/nodes/n","kind":"changeNode","groups":["g"]}]})";

std::string stored(std::string_view json) {
  std::string packed(2 * json.size() + 64, '\0');
  packed.resize(lzf_compress(json.data(), static_cast<unsigned>(json.size()), packed.data(),
                             static_cast<unsigned>(packed.size())));
  return fmt::format("{{\"format\":1,\"size\":{}}}\n{}", json.size(), packed);
}

bool use_head(const std::string& value) {
  const Result<Head> head = decode_head(value);
  if (!head) return false;
  REDOUBT_CHECK(decode_head(encode_head(*head)).take() == *head);
  const control::Entry entry{head_key(Log::kAudit), value, topology::Version{1}};
  const auto find = [&](const std::string& key) { return key == entry.name ? &entry : nullptr; };
  const auto source = [](std::uint64_t taken, std::size_t most) { return intake_of_audit(kCalls, taken, most); };
  REDOUBT_CHECK(Keeper(Log::kAudit, {}).next(find, source, {}).ok());
  return true;
}

bool use_page(std::string_view value) {
  const Result<Page> page = decode_page(value);
  if (!page) return false;
  REDOUBT_CHECK(decode_page(encode_page(*page, true)).take() == *page);
  const Filter filter{.group = "g"};
  for (const Entry& entry : *page) {
    REDOUBT_CHECK(!filter.matches(entry) || PageDigest(*page).may_match(filter));
    (void)event_in(entry);
    (void)job_in(entry);
  }
  return true;
}

bool use_calls(std::string_view list) {
  Result<Intake> intake = intake_of_audit(list, 0);
  if (!intake) return false;
  Head head;
  take_in(head, intake.take());
  REDOUBT_CHECK(decode_head(encode_head(head)).take() == head);
  return true;
}

}  // namespace

std::vector<std::string> seeds() {
  const Page page = intake_of_audit(kCalls, 0)->entries;
  return {std::string(kCalls), encode_page(page, true), encode_head({.taken = 4, .frozen = 1, .entries = page}),
          R"({"taken":2,"paged":1,"sealed":[{"first":1,"last":2}],"open_page":3,"entries":[{"id":2,"subject":"g"}]})"};
}

bool run(std::string_view input) {
  if (input.empty()) return false;
  return use_calls(input) || use_page(input) || use_head(std::string(input)) || use_head(stored(input));
}

}  // namespace redoubt::fuzz
