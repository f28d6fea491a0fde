#pragma once

#include <memory>
#include <type_traits>
#include <utility>

namespace redoubt {

template <typename Signature>
class FunctionRef;

// A callable borrowed for the length of a call. Unlike std::function it never allocates.
template <typename Returned, typename... Parameters>
class FunctionRef<Returned(Parameters...)> {
 public:
  template <typename Callable>
    requires(!std::is_same_v<std::remove_cvref_t<Callable>, FunctionRef> &&
             std::is_invocable_r_v<Returned, Callable&, Parameters...>)
  FunctionRef(Callable&& callable)
      : callable_(const_cast<void*>(static_cast<const void*>(std::addressof(callable)))),
        invoke_([](void* erased, Parameters... values) -> Returned {
          return (*static_cast<std::remove_reference_t<Callable>*>(erased))(std::forward<Parameters>(values)...);
        }) {}

  Returned operator()(Parameters... values) const { return invoke_(callable_, std::forward<Parameters>(values)...); }

 private:
  void* callable_;
  Returned (*invoke_)(void*, Parameters...);
};

}  // namespace redoubt
