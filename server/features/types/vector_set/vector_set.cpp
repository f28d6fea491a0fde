#include "server/features/types/vector_set/vector_set.h"

namespace redoubt::server {

VectorSet::VectorSet(const VectorSet& other)
    : OwnObject(other),
      format_(other.format_),
      graph_(other.graph_),
      names_(other.names_),
      members_(other.members_),
      with_attributes_(other.with_attributes_),
      text_bytes_(other.text_bytes_) {
  for (auto entry = names_.begin(); entry != names_.end(); ++entry) members_[entry->second].name = entry;
}

std::optional<VectorId> VectorSet::find(std::string_view name) const {
  const auto found = names_.find(name);
  return found == names_.end() ? std::nullopt : std::optional(found->second);
}

VectorId VectorSet::enrol(VectorId id, std::string_view name, float length) {
  members_.push_back({.name = names_.emplace(name, id).first, .length = length});
  text_bytes_ += name.size();
  return id;
}

VectorId VectorSet::add_unlinked(std::string_view name, const StoredVector& vector, std::size_t levels) {
  return enrol(graph_.add_unlinked(vector.bytes, levels), name, vector.length);
}

VectorId VectorSet::put(std::string_view name, const StoredVector& vector, std::size_t breadth) {
  std::string kept;
  if (const auto old = find(name)) {
    if (graph_.vector(*old) == vector.bytes) {
      members_[*old].length = vector.length;
      return *old;
    }
    kept = attributes(*old);
    erase(*old);
  }
  const VectorId id = enrol(graph_.add(vector.bytes, breadth), name, vector.length);
  set_attributes(id, kept);
  return id;
}

void VectorSet::set_attributes(VectorId id, std::string_view text) {
  std::string& attributes = members_[id].attributes;
  if (!attributes.empty()) --with_attributes_;
  if (!text.empty()) ++with_attributes_;
  text_bytes_ = text_bytes_ - attributes.size() + text.size();
  std::string(text).swap(attributes);
}

void VectorSet::erase(VectorId id) {
  set_attributes(id, {});
  text_bytes_ -= name(id).size();
  graph_.erase(id);
  members_.back().name->second = id;
  std::swap(members_[id], members_.back());
  names_.erase(members_.back().name);
  members_.pop_back();
  if (size() < members_.capacity() / 4) members_.shrink_to_fit();
}

std::size_t VectorSet::memory_usage(std::size_t) const {
  constexpr std::size_t kTreeNodeBytes = sizeof(Names::value_type) + 4 * sizeof(void*);
  return sizeof *this + graph_.memory_usage() + members_.capacity() * sizeof(Member) + size() * kTreeNodeBytes +
         text_bytes_;
}

}  // namespace redoubt::server
