#include "common/resp/errors.h"

#include <algorithm>

#include "common/base/text.h"

namespace redoubt::resp {
namespace {

constexpr std::size_t kShown = 128;

std::string_view shown(std::string_view text, std::size_t most = kShown) {
  return text.substr(0, std::min(most, text.find('\0')));
}

}  // namespace

Error unknown_command(Argv argv) {
  std::string arguments;
  for (std::size_t i = 1; i < argv.size() && arguments.size() < kShown; ++i) {
    arguments += fmt::format("'{}' ", shown(argv[i], kShown - arguments.size()));
  }
  return error("ERR unknown command '{}'{}{}", shown(argv[0]),
               arguments.empty() ? "" : ", with args beginning with: ", arguments);
}

Error unknown_subcommand(Argv argv) {
  return error("ERR unknown subcommand '{}'. Try {} HELP.", shown(argv[1]), to_upper(argv[0]));
}

Error wrong_arity(std::string_view command) { return error("ERR wrong number of arguments for '{}' command", command); }

Error not_while_subscribed(std::string_view command) {
  return error(
      "ERR Can't execute '{}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this "
      "context",
      command);
}

Error transaction_discarded(const Error& cause) {
  const std::string_view text = cause.message;
  if (text.starts_with("MOVED") || text.starts_with("CROSSSLOT") || text.starts_with("CLUSTERDOWN")) return cause;
  return error("EXECABORT Transaction discarded because of: {}", text.substr(text.starts_with("ERR ") ? 4 : 0));
}

bool is_allowed_while_subscribed(std::string_view command) {
  return command.ends_with("subscribe") || command == "ping" || command == "quit" || command == "reset";
}

bool looks_like_http(std::string_view name) {
  return equals_ignore_case(name, "post") || equals_ignore_case(name, "host:");
}

}  // namespace redoubt::resp
