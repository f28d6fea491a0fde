#include "sentinel/clients/connection_modes.h"

#include "common/base/text.h"

namespace redoubt::sentinel {
namespace {

using Tracking = Session::Tracking;

constexpr std::size_t kMostPrefixBytes = 64 * 1024;

Result<bool> read_switch(std::string_view word, std::string_view on = "on", std::string_view off = "off") {
  if (!equals_ignore_case(word, on) && !equals_ignore_case(word, off)) return error("ERR syntax error");
  return equals_ignore_case(word, on);
}

Result<std::int64_t> read_redirect(const Call& call, std::string_view word) {
  const std::optional<std::int64_t> id = parse_integer(word);
  if (!id) return error("ERR value is not an integer or out of range");
  if (!call.service.sessions().contains(*id)) return error("ERR The client ID you want redirect to does not exist");
  return *id;
}

Result<Tracking> read_tracking(const Call& call) {
  Tracking wanted;
  for (std::size_t i = 1; i < call.arguments.size(); ++i) {
    const std::string option = to_lower(call.arguments[i]);
    const bool has_value = i + 1 < call.arguments.size();
    if (option == "redirect" && has_value) {
      wanted.redirect = TRY(read_redirect(call, call.arguments[++i]));
    } else if (option == "prefix" && has_value) {
      wanted.prefixes.emplace(call.arguments[++i]);
    } else if (option == "bcast") {
      wanted.broadcast = true;
    } else if (option == "optin") {
      wanted.opt_in = true;
    } else if (option == "optout") {
      wanted.opt_out = true;
    } else if (option == "noloop") {
      wanted.no_loop = true;
    } else {
      return error("ERR syntax error");
    }
  }
  return wanted;
}

Status check_tracking(const Tracking& wanted, const std::optional<Tracking>& present) {
  constexpr std::string_view kTooLate =
      "before disabling tracking for this client, and then re-enabling it with a different mode.";
  if (!wanted.broadcast && !wanted.prefixes.empty()) {
    return error("ERR PREFIX option requires BCAST mode to be enabled");
  }
  if (present && present->broadcast != wanted.broadcast) {
    return error("ERR You can't switch BCAST mode on/off {}", kTooLate);
  }
  if (wanted.broadcast && (wanted.opt_in || wanted.opt_out)) {
    return error("ERR OPTIN and OPTOUT are not compatible with BCAST");
  }
  if (wanted.opt_in && wanted.opt_out) return error("ERR You can't specify both OPTIN mode and OPTOUT mode");
  if (present && ((wanted.opt_in && present->opt_out) || (wanted.opt_out && present->opt_in))) {
    return error("ERR You can't switch OPTIN/OPTOUT mode {}", kTooLate);
  }
  return {};
}

}  // namespace

Status client_tracking(const Call& call) {
  std::optional<Tracking>& present = call.session.tracking;
  Tracking wanted = TRY(read_tracking(call));
  if (TRY(read_switch(call.arguments[0]))) {
    TRY(check_tracking(wanted, present));
    if (wanted.broadcast && wanted.prefixes.empty()) wanted.prefixes.emplace();
    if (present) wanted.prefixes.insert(present->prefixes.begin(), present->prefixes.end());
    std::size_t bytes = 0;
    for (const std::string& prefix : wanted.prefixes) bytes += prefix.size();
    if (bytes > kMostPrefixBytes) return error("ERR a client may have at most {} bytes of prefixes", kMostPrefixBytes);
    present = std::move(wanted);
  } else {
    present.reset();
  }
  call.reply.ok();
  return {};
}

Status client_caching(const Call& call) {
  std::optional<Tracking>& tracking = call.session.tracking;
  if (!tracking) {
    return error(
        "ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled");
  }
  const bool yes = TRY(read_switch(call.arguments[0], "yes", "no"));
  if (!(yes ? tracking->opt_in : tracking->opt_out)) {
    return error("ERR CLIENT CACHING {} is only valid when tracking is enabled in {} mode.", yes ? "YES" : "NO",
                 yes ? "OPTIN" : "OPTOUT");
  }
  tracking->caching_said = true;
  call.reply.ok();
  return {};
}

Status client_getredir(const Call& call) {
  call.reply.integer(call.session.tracking ? call.session.tracking->redirect : -1);
  return {};
}

Status client_trackinginfo(const Call& call) {
  const Tracking tracking = call.session.tracking.value_or(Tracking());
  std::vector<std::string_view> flags = {call.session.tracking ? "on" : "off"};
  if (tracking.broadcast) flags.emplace_back("bcast");
  if (tracking.opt_in || tracking.opt_out) flags.emplace_back(tracking.opt_in ? "optin" : "optout");
  if (tracking.caching_said) flags.emplace_back(tracking.opt_in ? "caching-yes" : "caching-no");
  if (tracking.no_loop) flags.emplace_back("noloop");
  call.reply.map(3);
  call.reply.field("flags").set(flags.size());
  for (const std::string_view flag : flags) call.reply.bulk(flag);
  call.reply.field("redirect");
  TRY(client_getredir(call));
  call.reply.field("prefixes").bulks(tracking.prefixes);
  return {};
}

Status client_no_evict(const Call& call) {
  call.session.no_evict = TRY(read_switch(call.arguments[0]));
  call.reply.ok();
  return {};
}

Status client_reply(const Call& call) {
  using enum Session::Replies;
  Session& session = call.session;
  if (equals_ignore_case(call.arguments[0], "skip")) {
    if (session.replies == kOn) session.replies = kSkipNext;
  } else {
    session.replies = TRY(read_switch(call.arguments[0])) ? kOn : kOff;
  }
  session.muted = session.replies != kOn;
  call.reply.ok();
  return {};
}

}  // namespace redoubt::sentinel
