#include "common/control/stock_names.h"

#include <algorithm>
#include <string>

#include "common/base/split.h"
#include "common/base/text.h"

namespace redoubt::control {
namespace {

constexpr std::string_view kLeftOutCommands =
    "arcount ardel ardelrange arget argetrange argrep arinfo arinsert arlastitems arlen armget armset arnext arop "
    "arring arscan arseek arset backup bf.debug bf.load cf.compact cf.debug client|capa client|import-source "
    "clusterscan cluster|cancelslotmigrations cluster|count-failure-reports cluster|flushslot "
    "cluster|getslotmigrations cluster|links cluster|saveconfig cluster|syncslots commandlog debug delifeq "
    "ft._aliasaddifnx ft._aliasdelifx ft._alterifnx ft._createifnx ft._debug ft._dropifx ft._dropindexifx ft.add "
    "ft.aggregate ft.aliasadd ft.aliasdel ft.aliaslist ft.aliasupdate ft.alter ft.config ft.cursor ft.debug ft.del "
    "ft.dictadd ft.dictdel ft.dictdump ft.drop ft.explain ft.explaincli ft.get ft.hybrid ft.internal_update ft.mget "
    "ft.profile ft.safeadd ft.spellcheck ft.sugadd ft.sugdel ft.sugget ft.suglen ft.synadd ft.syndump ft.synupdate "
    "ft.tagvals himport lolwut module script|show trimslots ";

// Only families of which Redoubt has nothing. In any other, a misspelt denial would leave the real command allowed.
constexpr std::string_view kLeftOutFamilies[] = {"_ft.",     "cms.",        "json.", "search.",
                                                 "tdigest.", "timeseries.", "topk.", "ts."};

constexpr std::string_view kStockCategories =
    "admin array bitmap blocking bloom cms connection cuckoo dangerous fast geo hash hyperloglog json keyspace list "
    "pubsub read scripting search set slow sortedset stream string tdigest timeseries topk transaction write ";

bool is_among(std::string_view name, std::string_view names) {
  return std::ranges::any_of(split(trim(names), ' '),
                             [&](std::string_view each) { return equals_ignore_case(each, name); });
}

}  // namespace

bool is_left_out_command(std::string_view name) {
  const std::string command = to_lower(name.substr(0, name.find('|')));
  return is_among(command, kLeftOutCommands) ||
         std::ranges::any_of(kLeftOutFamilies, [&](std::string_view family) { return command.starts_with(family); });
}

bool is_left_out_subcommand(std::string_view name) { return is_among(name, kLeftOutCommands); }

bool is_stock_category(std::string_view name) { return is_among(name, kStockCategories); }

}  // namespace redoubt::control
