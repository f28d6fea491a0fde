#include "cli/import/checks.h"

#include <algorithm>
#include <thread>

#include "cli/framework/status_line.h"
#include "common/base/text.h"

namespace redoubt::cli {
namespace {

constexpr std::size_t kKeysNamed = 20;
constexpr Seconds kLastingOutage{30};

// The total is an estimate, so the bar is never full.
std::string bar_of(std::int64_t done, std::int64_t total) {
  return progress_bar(
      std::min(0.99, static_cast<double>(done) / static_cast<double>(std::max<std::int64_t>(total, 1))));
}

std::int64_t sum_of(const json::value& items, std::string_view name) {
  std::int64_t total = 0;
  for (const json::value& item : items.as_array()) total += item.at(name).as_int64();
  return total;
}

// Asks again with each answer's `next`, until there is none or `take` has had enough.
Outcome walk(const Session& session, const std::string& path, json::object body,
             const std::function<bool(const json::value&)>& take) {
  while (true) {
    const json::value page = TRY(session.send_patiently({"POST", path, body}));
    if (!take(page) || page.at("next").is_null()) return {};
    body["from"] = page.at("next");
  }
}

std::string name_keys(const json::array& keys, std::int64_t count) {
  std::string names;
  for (const json::value& key : keys) {
    const json::value* type = key.as_object().if_contains("type");
    names += fmt::format("{} {} in database {}{}", names.empty() ? "" : ";", field(key, "key"), field(key, "database"),
                         type != nullptr ? ", of type " + text_of(*type) : "");
  }
  const std::int64_t more = count - std::ssize(keys);
  return more > 0 ? fmt::format("{}; and {} more", names, more) : names;
}

void add_some(json::array& kept, const json::value& keys) {
  for (const json::value& key : keys.as_array()) {
    if (kept.size() < kKeysNamed) kept.push_back(key);
  }
}

void print_fact(std::string_view title, const std::string& text) {
  print_line(fmt::format("{:<18}{}", title, text.empty() ? "none" : text));
}

std::string joined(const json::value& items, const std::function<std::string(const json::value&)>& word) {
  std::string text;
  for (const json::value& item : items.as_array()) text += (text.empty() ? "" : ", ") + word(item);
  return text;
}

}  // namespace

Result<json::object, Failure> survey_source(const Session& session, const json::object& source) {
  json::object question{{"source", source}};
  if (session.arguments.has("nodes")) question["node"] = session.arguments.texts("nodes").front();
  json::object survey = TRY(session.api.send({"POST", "/sources/inspection", question})).as_object();
  json::array keys;
  std::int64_t count = 0;
  std::int64_t examined = 0;
  const auto is_refused = [](const json::value& right) {
    return right.at("purpose") == "to check the keys" && right.at("granted") == false;
  };
  if (survey["is_redoubt"] == false && std::ranges::none_of(survey["rights"].as_array(), is_refused)) {
    StatusLine line;
    const std::int64_t total = sum_of(survey["shards"], "keys");
    TRY(walk(session, "/sources/foreign-keys", {{"source", source}}, [&](const json::value& page) {
      examined += page.at("examined").as_int64();
      count += page.at("count").as_int64();
      add_some(keys, page.at("keys"));
      line.show_if_due(fmt::format("{} Checking the types of {} keys", bar_of(examined, total), total));
      return true;
    }));
  }
  survey["foreign_keys"] = {{"examined", examined}, {"count", count}, {"keys", std::move(keys)}};
  return survey;
}

void print_survey(const json::value& survey) {
  const json::value& shards = survey.at("shards");
  print_fact("Source", field(survey, "product") + (survey.at("is_cluster") == true ? ", a cluster" : ""));
  print_fact("Primaries", joined(shards, [](const json::value& shard) { return field(shard, "primary"); }));
  print_fact("Memory", as_bytes(sum_of(shards, "used_memory")));
  print_fact("Keys", joined(survey.at("databases"), [](const json::value& each) {
               return fmt::format("{} in database {}", field(each, "keys"), field(each, "database"));
             }));
  print_fact("Users", survey.at("users").is_null() ? "cannot be read" : joined(survey.at("users"), text_of));
  for (std::string_view title = "Settings"; const auto& setting : survey.at("settings").as_object()) {
    print_fact(std::exchange(title, ""),
               fmt::format("{} {}", std::string_view(setting.key()), quote(text_of(setting.value()))));
  }
  print_fact("Modules", joined(survey.at("modules"), text_of));
  print_fact("Search indexes", joined(survey.at("indexes"), text_of));
  print_fact("Commands lacking", joined(survey.at("lacking_commands"), text_of));
  const json::value& foreign = survey.at("foreign_keys");
  print_fact("Keys that stay", foreign.at("count") == 0
                                   ? fmt::format("none of the {} examined", field(foreign, "examined"))
                                   : field(foreign, "count"));
  for (const json::value& key : foreign.at("keys").as_array()) {
    print_fact("", fmt::format("{} in database {}, of type {}", field(key, "key"), field(key, "database"),
                               field(key, "type")));
  }
  print_line();
  const auto granted = [](const json::value& value) {
    return value.is_null() ? std::string("unknown") : as_yes_no(value);
  };
  print_table(
      survey.at("rights").as_array(),
      {{"RIGHT", "command"}, {"GRANTED", "granted", granted}, {"NEEDED", "needed", as_yes_no}, {"PURPOSE", "purpose"}});
  print_line();
  for (const json::value& remark : survey.at("remarks").as_array()) print_line(text_of(remark));
}

Outcome check_survey(const json::object& survey, bool leaves_behind) {
  const json::array& obstacles = survey.at("obstacles").as_array();
  if (!obstacles.empty()) return Failure(error("the source cannot be imported. {}", as_words(obstacles)));
  const json::value& foreign = survey.at("foreign_keys");
  if (foreign.at("count") == 0 || leaves_behind) return {};
  return Failure(error("these keys cannot be copied. Delete them, or leave them on the source with --leave-behind:{}",
                       name_keys(foreign.at("keys").as_array(), foreign.at("count").as_int64())));
}

Outcome await_copy(const Session& session, const std::vector<std::string>& groups) {
  StatusLine line;
  for (Instant well_at = monotonic_now();; std::this_thread::sleep_for(Millis(200))) {
    std::int64_t copied = 0;
    std::int64_t total = 0;
    bool is_done = true;
    std::string cause;
    for (const std::string& name : groups) {
      const json::value group = TRY(session.send_patiently({"GET", path_to("/groups", name)}));
      const json::value* following = group.as_object().if_contains("following");
      if (following == nullptr) continue;
      const bool follows = following->at("state") == "following";
      const std::int64_t size = following->at("source_memory").as_int64();
      total += size;
      copied += follows ? size : std::min(size, following->at("copied_bytes").as_int64());
      is_done &= follows;
      if (!following->at("cause").is_null())
        cause = fmt::format("group {} cannot follow its source: {}", name, field(*following, "cause"));
    }
    if (is_done) return {};
    if (cause.empty()) well_at = monotonic_now();
    // A failover of the source passes, and a copy that cannot be loaded does not.
    if (monotonic_now() - well_at > kLastingOutage || cause.find("cannot be loaded") != std::string::npos)
      return Failure(Error{cause});
    line.show_if_due(fmt::format(
        "{} {}", bar_of(copied, total),
        cause.empty() ? fmt::format("Copying, at {} of at most {}", as_bytes(copied), as_bytes(total)) : cause));
  }
}

Outcome compare_sides(const Session& session, const std::vector<std::string>& groups, std::int64_t most) {
  std::int64_t same = 0;
  std::int64_t changing = 0;
  std::int64_t different = 0;
  bool saw_all = true;
  json::array keys;
  for (const std::string& name : groups) {
    if (!TRY(session.send_patiently({"GET", path_to("/groups", name)})).as_object().contains("following")) continue;
    StatusLine line;
    const std::int64_t before = same;
    TRY(walk(session, path_to("/groups", name, "/comparison"), {}, [&](const json::value& page) {
      same += page.at("same").as_int64();
      changing += page.at("changing").as_int64();
      different += std::ssize(page.at("different").as_array());
      add_some(keys, page.at("different"));
      line.show_if_due(fmt::format("Compared {} keys", same));
      const bool goes_on = same - before < most && different == 0;
      saw_all &= goes_on || page.at("next").is_null();
      return goes_on;
    }));
  }
  if (different > 0)
    return Failure(error("the two sides differ, so nothing was cut over:{}", name_keys(keys, different)));
  session.say(fmt::format("Compared {} {} keys: the same on both sides.{}", saw_all ? "all" : "a sample of", same,
                          changing > 0 ? fmt::format(" Another {} changed too often to be compared.", changing) : ""));
  return {};
}

}  // namespace redoubt::cli
