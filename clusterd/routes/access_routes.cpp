#include "clusterd/access/access.h"
#include "clusterd/routes/routes.h"
#include "common/base/version.h"

namespace redoubt::clusterd {

namespace {

json::object session_json(const Actor& actor) {
  return {{"name", actor.name}, {"role", to_string(actor.role)}, {"server_version", version()}};
}

Outcome log_in(const Access& access, Call& call) {
  http::Response response = json_response(200, session_json(call.actor()));
  std::string cookie = TRY(access.open_session(call.request(), call.actor()));
  response.headers.emplace_back("Set-Cookie", std::move(cookie));
  call.respond(std::move(response));
  return {};
}

Outcome create_token(Access& access, const CallPtr& call) {
  access.create_token(
      *call->text("name"), *call->text("role"), call->actor(),
      [call](const Result<json::object, Problem>& token) { token ? call->reply(*token) : call->fail(token.error()); });
  return {};
}

Outcome revoke_token(Access& access, const CallPtr& call) {
  access.revoke_token(call->parameter("name"), [call](const Outcome& outcome) {
    outcome ? call->reply_no_content() : call->fail(outcome.error());
  });
  return {};
}

}  // namespace

void add_access_routes(RouteTable& routes, Access& access) {
  using namespace schema;
  const Field role{"role", schema::role()};
  const Schema session = object({{"name", text()}, role, {"server_version", text()}}).named("Session");
  routes.add({.method = "POST",
              .path = "/session",
              .id = "logIn",
              .summary = "Exchange the bearer token for a session cookie.",
              .reply = session,
              .local = true,
              .handler = [&access](const CallPtr& call) { return log_in(access, *call); }});
  routes.add({.method = "GET",
              .path = "/session",
              .id = "getSession",
              .summary = "Describe the caller.",
              .reply = session,
              .local = true,
              .handler = [](const CallPtr& call) -> Outcome {
                call->reply(session_json(call->actor()));
                return {};
              }});
  routes.add({.method = "DELETE",
              .path = "/session",
              .id = "logOut",
              .summary = "End the cookie's session.",
              .status = 204,
              .local = true,
              .handler = [&access](const CallPtr& call) -> Outcome {
                call->respond({204, {{"Set-Cookie", access.end_session(call->request())}}});
                return {};
              }});

  const Schema token = object({{"name", text()}, role, {"created_at", integer()}, {"created_by", text()}});
  routes.add({.method = "GET",
              .path = "/tokens",
              .id = "listTokens",
              .summary = "List the named tokens.",
              .role = Role::kAdmin,
              .reply = page(token.named("Token")),
              .paged = true,
              .handler = [&access](const CallPtr& call) -> Outcome {
                access.list_tokens([call](Result<json::array, Problem> tokens) {
                  tokens ? call->reply_page(tokens.take(), "name", PageOrder::kByName) : call->fail(tokens.error());
                });
                return {};
              }});
  routes.add({.method = "POST",
              .path = "/tokens",
              .id = "createToken",
              .summary = "Make a named token.",
              .role = Role::kAdmin,
              .body = object({{"name", name()}, role}),
              .status = 201,
              .reply = token.with({{"token", text(), "The secret. It is shown this once."}}).named("NewToken"),
              .secret_reply = true,
              .handler = [&access](const CallPtr& call) { return create_token(access, call); }});
  routes.add({.method = "DELETE",
              .path = "/tokens/{name}",
              .id = "revokeToken",
              .summary = "Revoke a token, and end its sessions.",
              .role = Role::kAdmin,
              .status = 204,
              .handler = [&access](const CallPtr& call) { return revoke_token(access, call); }});
}

}  // namespace redoubt::clusterd
