#include "server/data/keyspace/errors.h"

#include "common/base/text.h"

namespace redoubt::server {

Error syntax_error() { return {"ERR syntax error"}; }
Error wrong_type() { return {"WRONGTYPE Operation against a key holding the wrong kind of value"}; }
Error not_an_integer() { return {"ERR value is not an integer or out of range"}; }
Error not_a_float() { return {"ERR value is not a valid float"}; }
Error no_such_key() { return {"ERR no such key"}; }
Error invalid_expire_time(std::string_view command) {
  return error("ERR invalid expire time in '{}' command", command);
}
Error bad_subcommand(std::span<const std::string_view> argv) {
  return error("ERR unknown subcommand or wrong number of arguments for '{:.128}'. Try {} HELP.", argv[1],
               to_upper(argv[0]));
}

}  // namespace redoubt::server
