#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace redoubt::clusterd {

// Starts `count` requests side by side, and calls `done` with their results, in order, once all are in.
template <typename T>
void gather(std::size_t count, const std::function<void(std::size_t, std::function<void(T)>)>& start,
            std::function<void(std::vector<T>)> done) {
  struct State {
    std::vector<std::optional<T>> results;
    std::size_t left;
    std::function<void(std::vector<T>)> done;
  };
  if (count == 0) return done({});
  const auto state = std::make_shared<State>(State{std::vector<std::optional<T>>(count), count, std::move(done)});
  for (std::size_t i = 0; i < count; ++i) {
    start(i, [state, i](T result) {
      state->results[i].emplace(std::move(result));
      if (--state->left > 0) return;
      std::vector<T> results;
      for (std::optional<T>& each : state->results) results.push_back(std::move(*each));
      state->done(std::move(results));
    });
  }
}

}  // namespace redoubt::clusterd
