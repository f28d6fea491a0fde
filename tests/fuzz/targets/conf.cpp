// A .conf file, with each line's words offered to every kind of setting. Both must read back as they are written.
// `include` is not followed, so no input names a file to open.
#include "common/base/files.h"
#include "common/config/settings.h"
#include "common/config/statement.h"
#include "tests/fuzz/target.h"

namespace redoubt::fuzz {
namespace {

void offer(std::string_view value) {
  bool flag = false;
  std::int64_t number = 0;
  std::vector<std::string> list;
  for (const config::Binding& binding :
       {config::boolean(flag), config::integer(number, INT64_MIN, INT64_MAX), config::bytes(number, 0, INT64_MAX),
        config::words(list), config::comma_list(list)}) {
    const std::string before = binding.get();
    const bool taken = binding.set(value).ok();
    const std::string after = binding.get();
    if (taken) or_throw(binding.set(after));
    REDOUBT_CHECK(binding.get() == (taken ? after : before));
    list.clear();
  }
}

}  // namespace

std::vector<std::string> seeds() {
  return {or_throw(read_file("configs/node.conf")), or_throw(read_file("configs/sentinel-stock.conf")),
          "\xef\xbb\xbfMaxMemory 2GB\r\nsave \"\"\rdir 'a b'\n  pass \"\\x00\\n\\\"\"\nlist a,b\nflag yes"};
}

bool run(std::string_view input) {
  const Result<config::Statements> statements = config::parse_conf(input, "input.conf");
  if (!statements) return false;
  for (const config::Statement& statement : *statements) {
    const std::string words = config::join_words(statement.words);
    REDOUBT_CHECK(or_throw(config::parse_conf("name " + words, "again.conf")).at(0).words == statement.words);
    offer(statement.words.size() == 1 ? statement.words.front() : words);
  }
  return true;
}

}  // namespace redoubt::fuzz
