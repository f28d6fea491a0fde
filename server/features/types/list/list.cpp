#include "server/features/types/list/list.h"

#include "server/features/types/list/chunked_list.h"

namespace redoubt::server {

List::List() = default;
List::~List() = default;

std::size_t List::size() const { return chunked() != nullptr ? chunked()->size() : pack().size(); }

void List::for_each(Range range, Direction direction, FunctionRef<bool(Element)> visit) const {
  if (const ChunkedList* large = chunked()) return large->for_each(range, direction, visit);
  visit_elements(pack(), range, direction, visit);
}

std::size_t List::chunk_count() const { return chunked() != nullptr ? chunked()->chunks().size() : 1; }

void List::for_each_chunk(FunctionRef<void(const Listpack&)> visit) const {
  if (chunked() == nullptr) return visit(pack());
  Listpack scratch;
  for (const ListChunk& chunk : chunked()->chunks()) visit(chunk.read(scratch));
}

ChunkedList& List::make_chunked() {
  if (chunked() == nullptr) {
    auto large = std::make_unique<ChunkedList>();
    large->append(std::move(pack()));
    form_.assign(BoxedChunks(std::move(large)));
  }
  return *chunked();
}

void List::repack_if_short() {
  if (chunked() == nullptr || chunk_count() != 1) return;
  const ListChunk& only = chunked()->chunks().front();
  Listpack scratch;
  if (fits_one_chunk(2 * only.size(), 2 * only.byte_size())) form_.assign(only.read(scratch));
}

void List::insert(std::size_t index, Element element) {
  if (chunked() == nullptr && fits_one_chunk(pack().size() + 1, pack().byte_size() + Listpack::cost_of(element))) {
    pack().insert(pack().at(index), element);
  } else {
    make_chunked().insert(index, element);
  }
}

void List::append(Listpack chunk) {
  if (empty() && fits_one_chunk(chunk.size(), chunk.byte_size())) return form_.assign(std::move(chunk));
  make_chunked().append(std::move(chunk));
}

void List::replace(std::size_t index, Element element) {
  erase({index, 1});
  insert(index, element);
}

void List::erase(Range range) {
  if (range.count == 0) return;
  if (ChunkedList* large = chunked()) {
    large->erase(range);
    repack_if_short();
  } else {
    pack().erase(pack().at(range.first), range.count);
  }
}

std::size_t List::erase_matches(std::string_view value, std::size_t most, Direction direction) {
  const Element wanted = Element(value).compacted();
  if (chunked() == nullptr) return server::erase_matches(pack(), wanted, most, direction);
  const std::size_t erased = chunked()->erase_matches(wanted, most, direction);
  repack_if_short();
  return erased;
}

std::size_t List::memory_usage(std::size_t samples) const {
  if (chunked() == nullptr) return sizeof *this + pack().allocated_bytes();
  const std::size_t count = chunk_count();
  const std::size_t measured = samples == 0 ? count : std::min(samples, count);
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < measured; ++i) bytes += chunked()->chunks()[i * count / measured].allocated_bytes();
  return sizeof *this + sizeof(ChunkedList) + count * (sizeof(ListChunk) + bytes / std::max<std::size_t>(measured, 1));
}

std::unique_ptr<Object> List::clone() const {
  auto copy = std::make_unique<List>();
  if (chunked() != nullptr) copy->make_chunked();
  for_each_chunk(
      [&](const Listpack& chunk) { chunked() != nullptr ? copy->chunked()->append(chunk) : copy->append(chunk); });
  return copy;
}

const UntypedIndex* List::prefetch() const {
  if (chunked() == nullptr) pack().prefetch();
  return nullptr;
}

std::uint32_t List::compact(std::uint32_t /*cursor*/) {
  if (chunked() == nullptr) pack().compact();
  return 0;
}

}  // namespace redoubt::server
