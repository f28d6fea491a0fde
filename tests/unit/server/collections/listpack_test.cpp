#include "common/packed/listpack.h"

#include "tests/unit/server/collections/model_test.h"

namespace redoubt::server {
namespace {

using namespace std::string_literals;

std::vector<std::string> read_both_ways(const Listpack& pack) {
  std::vector<std::string> elements;
  for (const Element element : pack) elements.push_back(element.string());
  auto at = pack.end();
  for (std::size_t i = elements.size(); i > 0; --i) EXPECT_EQ((*--at).string(), elements[i - 1]);
  EXPECT_EQ(pack.size(), elements.size());
  return elements;
}

TEST(Listpack, AgreesWithAStandardVector) {
  for_many_seeds(10, [](Choices& choose) {
    Listpack pack;
    std::vector<std::string> model;
    for (int step = 0; step < 300; ++step) {
      const std::size_t edge = choose.one_of({63, 64, 125, 126, 4095, 4096, 16378, 16379});
      const std::string value = choose.below(8) == 0 ? std::string(edge, 'x') : choose.name(3000);
      const std::size_t index = choose.below(model.size() + 1);
      if (index < model.size() && choose.below(3) == 0) {
        pack.erase(pack.at(index));
        model.erase(model.begin() + index);
      } else {
        pack.insert(pack.at(index), value);
        model.insert(model.begin() + index, value);
      }
      pack.append(pack.split(pack.at(choose.below(model.size() + 1))));
    }
    EXPECT_EQ(read_both_ways(Listpack::parse(pack.bytes()).take()), model);
  });
}

TEST(Listpack, CountsPastWhatItsHeaderHolds) {
  Listpack pack;
  for (int i = 0; i < 65540; ++i) pack.push_back(i);
  EXPECT_EQ(pack.size(), 65540);
  pack.erase(pack.begin(), 10);
  EXPECT_EQ(pack.size(), 65530);
  EXPECT_EQ((*pack.at(65529)).integer(), 65539);
}

TEST(Listpack, ReadsThePaddedTrailerOfOlderReleases) {
  const std::string text(16378, 'x');
  const auto parsed =
      Listpack::parse("\x0d\x40\0\0\3\0"s + "\1\1" + "\xf0\xfa\x3f\0\0"s + text + "\0\xff\xff"s + "\2\1\xff");
  ASSERT_TRUE(parsed.ok()) << parsed.error().message;
  EXPECT_EQ(read_both_ways(*parsed), (std::vector<std::string>{"1", text, "2"}));
}

TEST(Listpack, DamagedBytesAreRefusedOrSafeToWalk) {
  std::size_t refused = 0;
  for_many_seeds(3000, [&](Choices& choose) {
    Listpack pack;
    for (int i = 0; i < 4; ++i) pack.push_back(choose.name(300));
    std::string bytes(pack.bytes());
    bytes[choose.below(bytes.size())] = static_cast<char>(choose());
    const auto parsed = Listpack::parse(bytes);
    parsed ? static_cast<void>(read_both_ways(*parsed)) : static_cast<void>(++refused);
  });
  EXPECT_GT(refused, 0);
}

}  // namespace
}  // namespace redoubt::server
