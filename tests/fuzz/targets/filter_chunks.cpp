// The chunks of BF.LOADCHUNK and CF.LOADCHUNK. The input holds each as a byte for its size and then its bytes, and they
// get a right checksum here.
#include <xxhash.h>

#include "server/features/types/bloom/bloom_filter.h"
#include "server/features/types/cuckoo/cuckoo_filter.h"
#include "tests/fuzz/target.h"
#include "tests/fuzz/values.h"

namespace redoubt::fuzz {
namespace {

using namespace server::filter;

template <typename T>
std::string dumped(T filter) {
  filter.grow(UINT64_MAX);
  for (int item = 0; item < 10; ++item) filter.add(std::to_string(item), UINT64_MAX);
  std::string input;
  for (Filter::Chunk chunk = filter.chunk_after(0); chunk.cursor != 0; chunk = filter.chunk_after(chunk.cursor)) {
    chunk.bytes.resize(chunk.bytes.size() - sizeof(XXH64_hash_t));
    input += static_cast<char>(chunk.bytes.size()) + chunk.bytes;
  }
  return input;
}

std::string take_chunk(std::string_view& input) {
  std::string chunk(input.substr(1, static_cast<std::uint8_t>(input.front())));
  input.remove_prefix(1 + chunk.size());
  const XXH64_hash_t checksum = XXH3_64bits(chunk.data(), chunk.size());
  return chunk.append(reinterpret_cast<const char*>(&checksum), sizeof checksum);
}

Result<std::unique_ptr<Filter>> load(std::string_view input) {
  const std::string header = take_chunk(input);
  const Result<Fields> bloom = Filter::read_header(BloomFilter::kType, header);
  std::unique_ptr<Filter> filter =
      bloom ? TRY(BloomFilter::from_fields(*bloom))
            : TRY(CuckooFilter::from_fields(TRY(Filter::read_header(CuckooFilter::kType, header))));
  while (!input.empty()) TRY(filter->load_chunk(take_chunk(input)));
  return filter;
}

}  // namespace

std::vector<std::string> seeds() {
  return {dumped(BloomFilter({.capacity = 4})), dumped(BloomFilter({.capacity = 20, .expansion = 0})),
          dumped(CuckooFilter({.buckets = 2})), dumped(CuckooFilter({.buckets = 2, .bucket_size = 1, .expansion = 2}))};
}

bool run(std::string_view input) {
  if (input.empty()) return false;
  const Result<std::unique_ptr<Filter>> filter = load(input);
  if (filter) use(**filter);
  return filter.ok();
}

}  // namespace redoubt::fuzz
