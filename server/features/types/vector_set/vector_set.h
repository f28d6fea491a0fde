// Named vectors, each perhaps with attributes. An element's id changes when another is erased.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "server/data/codecs/own_object.h"
#include "server/features/types/vector_set/vector_format.h"

namespace redoubt::server {

class VectorSet final : public OwnObject {
 public:
  static constexpr ValueType kType = ValueType::kVectorSet;
  using Names = std::map<std::string, VectorId, std::less<>>;

  explicit VectorSet(VectorFormat format) : format_(format), graph_(format.shape()) {}
  VectorSet(const VectorSet& other);

  const VectorFormat& format() const { return format_; }
  const VectorGraph& graph() const { return graph_; }
  const Names& names() const { return names_; }
  std::size_t size() const { return members_.size(); }
  std::size_t count_with_attributes() const { return with_attributes_; }

  std::optional<VectorId> find(std::string_view name) const;
  const std::string& name(VectorId id) const { return members_[id].name->first; }
  float length(VectorId id) const { return members_[id].length; }
  const std::string& attributes(VectorId id) const { return members_[id].attributes; }  // Empty for none.

  // An element that exists takes the new vector, and keeps its attributes.
  VectorId put(std::string_view name, const StoredVector& vector, std::size_t breadth);
  void set_attributes(VectorId id, std::string_view text);
  void erase(VectorId id);

  // For loading; see VectorGraph.
  VectorId add_unlinked(std::string_view name, const StoredVector& vector, std::size_t levels);
  bool restore_link(VectorId from, std::size_t level, VectorId to) { return graph_.restore_link(from, level, to); }

  ValueType type() const override { return kType; }
  std::string_view encoding() const override { return "raw"; }
  std::size_t memory_usage(std::size_t samples) const override;
  std::size_t free_effort() const override { return size(); }
  std::unique_ptr<Object> clone() const override { return std::make_unique<VectorSet>(*this); }

 private:
  struct Member {
    Names::iterator name;
    std::string attributes;
    float length;
  };

  VectorId enrol(VectorId id, std::string_view name, float length);

  VectorFormat format_;
  VectorGraph graph_;
  Names names_;
  std::vector<Member> members_;
  std::size_t with_attributes_ = 0;
  std::size_t text_bytes_ = 0;
};

}  // namespace redoubt::server
