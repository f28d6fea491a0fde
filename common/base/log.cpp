#include "common/base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <atomic>
#include <mutex>
#include <utility>

#include "common/base/log_file.h"
#include "common/base/text.h"

namespace redoubt::log {
namespace {

constexpr spdlog::level::level_enum kSpdlogLevels[] = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                                       spdlog::level::err};

std::atomic<Level> threshold = Level::kInfo;
std::function<void(Level, const std::string&)>* redirection = nullptr;

class FileSink final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  explicit FileSink(LogFile file) : file_(std::move(file)) {}

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    file_.append({line.data(), line.size()});
  }
  void flush_() override {}

  LogFile file_;
};

spdlog::logger make_logger(spdlog::sink_ptr sink) {
  spdlog::logger made("", std::move(sink));
  made.set_pattern("%Y-%m-%d %H:%M:%S.%e %P %l %v");
  made.set_level(spdlog::level::debug);
  made.flush_on(spdlog::level::debug);
  return made;
}

spdlog::logger& logger() {
  // Never destroyed: other threads may log while the process exits.
  static auto* instance = new spdlog::logger(make_logger(std::make_shared<spdlog::sinks::stdout_sink_mt>()));
  return *instance;
}

}  // namespace

void set_level(Level level) { threshold = level; }

void set_level(Verbosity verbosity) {
  constexpr Level kLevels[] = {Level::kDebug, Level::kDebug, Level::kInfo, Level::kWarning, Level::kOff};
  set_level(kLevels[static_cast<int>(verbosity)]);
}

Status open(const std::string& path) {
  if (path.empty()) return {};
  logger() = make_logger(std::make_shared<FileSink>(TRY(LogFile::open(path))));
  return {};
}

void redirect(std::function<void(Level, const std::string&)> sink) {
  delete std::exchange(redirection, new auto(std::move(sink)));
}

void write(Level level, fmt::string_view format, fmt::format_args values) {
  if (level < threshold) return;
  if (redirection != nullptr) return (*redirection)(level, fmt::vformat(format, values));
  logger().log(kSpdlogLevels[static_cast<int>(level)], escape_controls(fmt::vformat(format, values)));
}

}  // namespace redoubt::log
