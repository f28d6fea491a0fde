#include "server/features/scripting/scripting.h"

#include "common/base/log.h"
#include "server/engine/info.h"
#include "server/engine/registry.h"
#include "server/engine/ticker.h"
#include "server/features/memory/evictor.h"

namespace redoubt::server {

Scripting::Scripting(Registry& registry, net::Scheduler& scheduler, Ticker& ticker, Clients& clients,
                     Dispatcher& dispatcher, Turns& turns, Evictor& evictor)
    : runner(registry, scheduler, clients, dispatcher, turns),
      sharing(dispatcher, std::bind_front(&Scripting::scripts, this)) {
  registry.commands.add("scripting", scripting::script_commands(), this);
  registry.commands.add("scripting", scripting::function_commands(), this);
  registry.definitions.add(stored_libraries());
  registry.definitions.add(stored_scripts());
  registry.info.add("Memory", [this](InfoWriter& info) { write_memory_info(info); });
  registry.info.add(
      "Stats", [this](InfoWriter& info) { info.field("evicted_scripts", scripts_->evictions() + evictions_offset_); });
  evictor.exclude([this] { return scripts_->interpreter().memory_usage() + libraries.interpreter().memory_usage(); });
  ticker.tick.connect([this] {
    scripts_->interpreter().collect_some_garbage();
    libraries.interpreter().collect_some_garbage();
  });
  registry.reset_stats.connect([this] { evictions_offset_ = -static_cast<std::int64_t>(scripts_->evictions()); });
}

DefinitionKind Scripting::stored_libraries() {
  const auto prepare = [this](std::span<const std::string> texts) -> Result<std::function<void()>> {
    const auto loaded = std::make_shared<scripting::Libraries>();
    for (const std::string& text : texts) TRY(loaded->load(text, false, std::nullopt));
    return std::function<void()>([this, loaded] { libraries = std::move(*loaded); });
  };
  const auto removals = [this] {
    std::map<std::string, std::string> by_text;
    for (const auto& [name, library] : libraries.all()) {
      // A client may have deleted it there too, and deleting it twice would fail.
      by_text[library->text] = resp::encode_request({"FUNCTION", "LOAD", "REPLACE", library->text}) +
                               resp::encode_request({"FUNCTION", "DELETE", name});
    }
    return by_text;
  };
  return {.field = DefinitionKind::kFunctions,
          .counts_as_data = true,
          .texts = [this] { return libraries.texts(); },
          .prepare_restore = prepare,
          .command_for =
              [](const std::string& text) { return std::vector<std::string>{"FUNCTION", "LOAD", "REPLACE", text}; },
          .removals = removals};
}

DefinitionKind Scripting::stored_scripts() {
  const auto add_all = [this](std::span<const std::string> texts) {
    for (const std::string& text : texts) {
      const auto script = scripts_->add(text);
      script ? scripts_->pin(*script) : log::warn("a stored script was left out: {}", script.error().message);
    }
  };
  return {.field = "lua",  // Redis 6 loads these fields, and later servers skip them.
          .texts = [this] { return scripts_->texts(); },
          .prepare_restore = restoring_with(add_all),
          .command_for = [](const std::string& text) { return std::vector<std::string>{"SCRIPT", "LOAD", text}; }};
}

void Scripting::flush_scripts() {
  evictions_offset_ += static_cast<std::int64_t>(scripts_->evictions());
  scripts_ = std::make_unique<scripting::ScriptCache>();
}

void Scripting::write_memory_info(InfoWriter& info) const {
  const std::size_t script_vm = scripts_->interpreter().memory_usage();
  const std::size_t function_vm = libraries.interpreter().memory_usage();
  info.field("used_memory_lua", script_vm);
  info.field("used_memory_vm_eval", script_vm);
  info.field("used_memory_scripts_eval", scripts_->memory_usage());
  info.field("number_of_cached_scripts", scripts_->size());
  info.field("number_of_functions", libraries.function_count());
  info.field("number_of_libraries", libraries.all().size());
  info.field("used_memory_vm_functions", function_vm);
  info.field("used_memory_vm_total", script_vm + function_vm);
  info.field("used_memory_functions", libraries.memory_usage());
  info.field("used_memory_scripts", scripts_->memory_usage() + libraries.memory_usage());
}

bool scripting::is_flush_mode(Argv words) {
  return words.empty() ||
         (words.size() == 1 && (equals_ignore_case(words[0], "async") || equals_ignore_case(words[0], "sync")));
}

}  // namespace redoubt::server
