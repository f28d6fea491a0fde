// FT.SEARCH's query, run on a small index. It must find each key at most once, and no more than KNN asks for.
#include <set>

#include "common/base/text.h"
#include "server/features/search/matcher.h"
#include "server/features/types/hash/hash.h"
#include "tests/fuzz/target.h"

namespace redoubt::fuzz {
namespace {

using namespace server;

std::string point(float x) {
  const float values[] = {x, 1};
  return {reinterpret_cast<const char*>(values), sizeof values};
}

std::unique_ptr<search::Index> small_index() {
  const std::vector<std::string> words =
      split_words("index SCHEMA t TAG n NUMERIC s TEXT v VECTOR HNSW 6 TYPE FLOAT32 DIM 2 DISTANCE_METRIC L2").value();
  const std::vector<std::string_view> arguments(words.begin(), words.end());
  auto index = std::make_unique<search::Index>(or_throw(search::Schema::parse(arguments)));
  KeyTable table;
  for (int i = 0; i < 8; ++i) {
    const std::string name = std::to_string(i);
    auto hash = std::make_unique<Hash>();
    hash->set("t", i % 2 == 0 ? "red,blue" : "green");
    hash->set("s", i % 3 == 0 ? "The quick brown fox" : "a well\\-known, lazy dog");
    if (i != 1) hash->set("n", name);
    if (i != 2) hash->set("v", point(static_cast<float>(i)));
    index->update(name, table.put_object(Key(name), nullptr, std::move(hash), std::nullopt));
  }
  REDOUBT_CHECK(index->documents().size() == 8);
  return index;
}

}  // namespace

std::vector<std::string> seeds() {
  return {"*",
          "@t:{red | gr* | \"a\\\"b\" | $tag} -(@n:[(1 +inf] | @n != $k)",
          "(@n>=2 @n<7)=>[KNN $k @v $v EF_RUNTIME 10 AS score]=>{$yield_distance_as: d}",
          "@v:[VECTOR_RANGE 4.5 $v]=>{$epsilon: 0.1; $as: d} | @n:[3]",
          R"(@s|s:("quick, brown" | laz* -*ox) 'the dog' well\-known. $tag)",
          "fox=>[KNN 2 @v $v HYBRID_POLICY BATCHES BATCH_SIZE 5]"};
}

bool run(std::string_view input) {
  static const std::unique_ptr<search::Index> index = small_index();
  const std::string vector = point(3);
  const std::string_view parameters[] = {"v", vector, "k", "3", "tag", "blue"};
  const auto dialect = input.size() % 2 == 0 ? search::Dialect::kSecond : search::Dialect::kUnstated;
  const Result<search::Query> query = search::parse_query(input, index->schema(), parameters, dialect);
  if (!query) return false;
  const SlotMask hidden;
  const search::Matcher matcher{*index, *query, unix_millis(1), hidden};
  const std::vector<const search::Document*> found = matcher.find_all();
  REDOUBT_CHECK(std::set(found.begin(), found.end()).size() == found.size());
  if (!query->nearest) return true;
  REDOUBT_CHECK(found.size() <= query->nearest->count);
  for (const search::Document* document : found) REDOUBT_CHECK(matcher.distance(query->probes.back(), *document));
  return true;
}

}  // namespace redoubt::fuzz
