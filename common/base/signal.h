#pragma once

#include <functional>
#include <utility>
#include <vector>

namespace redoubt {

// Tells subsystems of something without the teller knowing them. They connect at start-up, for good.
template <typename... Parameters>
class Signal {
 public:
  void connect(std::function<void(Parameters...)> listener) { listeners_.push_back(std::move(listener)); }
  void operator()(Parameters... values) const {
    for (const auto& listener : listeners_) listener(values...);
  }

 private:
  std::vector<std::function<void(Parameters...)>> listeners_;
};

}  // namespace redoubt
