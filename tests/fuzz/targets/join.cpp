// A join token, and the request and the answer of a join.
#include "common/setup/join_messages.h"
#include "common/setup/join_token.h"
#include "tests/fuzz/target.h"

namespace redoubt::fuzz {

std::vector<std::string> seeds() {
  const std::string token = to_string(setup::JoinToken{std::string(setup::JoinToken::kAuthorityDigits, 'a'),
                                                       std::string(setup::JoinToken::kSecretDigits, '1')});
  return {token, " " + token + "\r\n", encode(setup::JoinRequest{token, "c1", "db2", "10.0.0.2"}),
          encode(setup::Welcome{"crt", "key", {"s"}, "requirepass p", {{"10.0.0.1", 26379}}, {.name = "db1"}})};
}

bool run(std::string_view input) {
  const Result<setup::JoinToken> token = setup::parse_join_token(input);
  if (token) REDOUBT_CHECK(setup::parse_join_token(to_string(*token)).take() == *token);
  const Result<setup::JoinRequest> request = setup::decode_join_request(input);
  if (request) REDOUBT_CHECK(setup::decode_join_request(encode(*request)).take().host == request->host);
  const Result<setup::Welcome> welcome = setup::decode_welcome(input);
  if (welcome) REDOUBT_CHECK(setup::decode_welcome(encode(*welcome)).take().login == welcome->login);
  return token || request || welcome;
}

}  // namespace redoubt::fuzz
