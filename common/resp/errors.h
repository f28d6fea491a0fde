// Errors that both a node and a proxy give, in Redis's words.
#pragma once

#include <string_view>

#include "common/base/result.h"
#include "common/resp/writer.h"

namespace redoubt::resp {

[[gnu::cold]] Error unknown_command(Argv argv);
[[gnu::cold]] Error unknown_subcommand(Argv argv);
[[gnu::cold]] Error wrong_arity(std::string_view command);
[[gnu::cold]] Error not_while_subscribed(std::string_view command);
[[gnu::cold]] Error transaction_discarded(const Error& cause);

bool is_allowed_while_subscribed(std::string_view command);  // In RESP2.

constexpr std::string_view kNoAuth = "NOAUTH Authentication required.";
constexpr std::string_view kCrossSlot = "CROSSSLOT Keys in request don't hash to the same slot";
constexpr std::string_view kNotInTransaction = "ERR Command not allowed inside a transaction";
constexpr std::string_view kNestedMulti = "ERR MULTI calls can not be nested";
constexpr std::string_view kWatchInMulti = "ERR WATCH inside MULTI is not allowed";
constexpr std::string_view kExecWithoutMulti = "ERR EXEC without MULTI";
constexpr std::string_view kDiscardWithoutMulti = "ERR DISCARD without MULTI";
constexpr std::string_view kEarlierErrors = "EXECABORT Transaction discarded because of previous errors.";
constexpr std::string_view kNoSuchRedirect = "ERR The client ID you want redirect to does not exist";

// A web page can make a browser send a form whose body reads as commands.
bool looks_like_http(std::string_view name);

}  // namespace redoubt::resp
