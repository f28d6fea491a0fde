#include "server/engine/call.h"
#include "server/engine/command_table.h"
#include "server/features/types/string/commands.h"
#include "server/features/types/string/lcs.h"

namespace redoubt::server {
namespace {

void reply_runs(resp::Writer& reply, const std::vector<CommonSubsequence::Run>& runs, bool with_sizes) {
  reply.array(runs.size());
  for (const auto& run : runs) {
    reply.array(with_sizes ? 3 : 2);
    for (const std::uint32_t start : {run.first_start, run.second_start}) {
      reply.array(2);
      reply.integer(start);
      reply.integer(start + run.size - 1);
    }
    if (with_sizes) reply.integer(run.size);
  }
}

Status lcs(Call& call) {
  Args& args = call.args;
  std::string_view texts[2];
  for (std::string_view& text : texts) {
    const auto found = call.db.string(args.key());
    if (!found) return error("ERR The specified keys must contain string values");
    text = found->value_or("");
  }
  bool length = false;
  bool indexes = false;
  bool with_sizes = false;
  std::int64_t shortest = 0;
  while (!args.done()) {
    if (args.accept("len")) {
      length = true;
    } else if (args.accept("idx")) {
      indexes = true;
    } else if (args.accept("withmatchlen")) {
      with_sizes = true;
    } else if (args.accept("minmatchlen", 1)) {
      shortest = TRY(args.integer());
    } else {
      return syntax_error();
    }
  }
  if (length && indexes) return error("ERR If you want both the length and indexes, please just use IDX.");
  if (!call.is_replayed() &&
      (texts[0].size() + 1) * (texts[1].size() + 1) > call.longest_string() / sizeof(std::uint32_t)) {
    return error("ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len");
  }

  CommonSubsequence common = longest_common_subsequence(texts[0], texts[1]);
  if (indexes) {
    std::erase_if(common.runs, [&](const auto& run) { return run.size < shortest; });
    call.reply.map(2);
    reply_runs(call.reply.field("matches"), common.runs, with_sizes);
    call.reply.bulk("len");
  }
  indexes || length ? call.reply.integer(std::ssize(common.text)) : call.reply.bulk(common.text);
  return {};
}

constexpr Command kLcsCommands[] = {
    {.name = "lcs",
     .arity = at_least(3),
     .flags = Flag::kReadOnly,
     .keys = kTwoKeys,
     .acl = Acl::kString,
     .handler = lcs,
     .syntax = "key1 key2 [LEN] [IDX] [MINMATCHLEN length] [WITHMATCHLEN]",
     .summary = "Finds the longest common subsequence of two strings."},
};

}  // namespace

void add_lcs_command(CommandTable& table) { table.add("string", kLcsCommands); }

}  // namespace redoubt::server
