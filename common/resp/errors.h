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

constexpr const char* kNoAuth = "NOAUTH Authentication required.";
constexpr const char* kCrossSlot = "CROSSSLOT Keys in request don't hash to the same slot";
constexpr const char* kNotInTransaction = "ERR Command not allowed inside a transaction";
constexpr const char* kNestedMulti = "ERR MULTI calls can not be nested";
constexpr const char* kWatchInMulti = "ERR WATCH inside MULTI is not allowed";
constexpr const char* kExecWithoutMulti = "ERR EXEC without MULTI";
constexpr const char* kDiscardWithoutMulti = "ERR DISCARD without MULTI";
constexpr const char* kEarlierErrors = "EXECABORT Transaction discarded because of previous errors.";
constexpr const char* kNoSuchRedirect = "ERR The client ID you want redirect to does not exist";
constexpr const char* kTooManyClients = "ERR max number of clients reached";

// A web page can make a browser send a form whose body reads as commands.
bool looks_like_http(std::string_view name);

}  // namespace redoubt::resp
