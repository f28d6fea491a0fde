#include "server/features/scripting/scripting.h"

#include "common/base/log.h"
#include "server/durability/persistence/storage.h"
#include "server/engine/info.h"
#include "server/features/memory/evictor.h"

namespace redoubt::server {

Scripting::Scripting(Server& server) : runner(server) {
  server.add_commands("scripting", scripting::script_commands());
  server.add_commands("scripting", scripting::function_commands());
  server.info().add("Memory", [this](InfoWriter& info) { write_memory_info(info); });
  server.info().add(
      "Stats", [this](InfoWriter& info) { info.field("evicted_scripts", scripts_->evictions() + evictions_offset_); });
  server.get<Evictor>().exclude(
      [this] { return scripts_->interpreter().memory_usage() + libraries.interpreter().memory_usage(); });
  server.tick.connect([this] {
    scripts_->interpreter().collect_some_garbage();
    libraries.interpreter().collect_some_garbage();
  });
  server.reset_stats.connect([this] { evictions_offset_ = -static_cast<std::int64_t>(scripts_->evictions()); });
}

void Scripting::store_in(Storage& storage) {
  storage.functions = {.codes = [this] { return libraries.texts(); },
                       .replace_all = [this](std::span<const std::string> texts) { return replace_libraries(texts); }};
  storage.scripts = {.texts = [this] { return scripts_->texts(); },
                     .add =
                         [this](std::string_view text) {
                           const auto script = scripts_->add(text);
                           if (!script) return log::warn("a stored script was left out: {}", script.error().message);
                           scripts_->pin(*script);
                         }};
}

void Scripting::flush_scripts() {
  evictions_offset_ += static_cast<std::int64_t>(scripts_->evictions());
  scripts_ = std::make_unique<scripting::ScriptCache>();
}

Status Scripting::replace_libraries(std::span<const std::string> texts) {
  scripting::Libraries loaded;
  for (const std::string& text : texts) TRY(loaded.load(text, false, std::nullopt));
  libraries = std::move(loaded);
  return {};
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
