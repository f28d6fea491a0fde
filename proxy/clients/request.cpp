#include "proxy/clients/request.h"

namespace redoubt::proxy {

const Request::Details Request::kNoDetails;

std::unique_ptr<Request> RequestPool::take() {
  if (spare_.empty()) return std::make_unique<Request>();
  std::unique_ptr<Request> request = std::move(spare_.back());
  spare_.pop_back();
  return request;
}

void RequestPool::give_back(std::unique_ptr<Request> request) {
  constexpr std::size_t kMostSpare = 4096;
  constexpr std::size_t kLargestSpare = 2048;
  if (spare_.size() >= kMostSpare || request->wire.capacity() > kLargestSpare) return;
  std::string wire = std::move(request->wire);
  std::destroy_at(request.get());
  std::construct_at(request.get())->wire = std::move(wire);
  request->wire.clear();
  spare_.push_back(std::move(request));
}

}  // namespace redoubt::proxy
