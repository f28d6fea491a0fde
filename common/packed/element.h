#pragma once

#include <charconv>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

#include "common/base/text.h"

namespace redoubt {

// One member of a collection: borrowed bytes, or an integer that stands for its decimal digits.
class Element {
 public:
  // An element's bytes. It holds an integer's digits itself, so keep it for as long as its view is in use.
  class Text {
   public:
    explicit Text(Element element) {
      if (element.is_integer()) {
        view_ = {digits_, std::to_chars(digits_, digits_ + sizeof digits_, element.integer()).ptr};
      } else {
        view_ = element.bytes();
      }
    }
    Text(const Text&) = delete;
    Text& operator=(const Text&) = delete;

    std::string_view view() const { return view_; }
    operator std::string_view() const { return view_; }

   private:
    std::string_view view_;
    char digits_[20];
  };

  Element(std::string_view bytes)
      : bytes_(bytes.empty() ? "" : bytes.data()), number_(static_cast<std::int64_t>(bytes.size())) {}
  Element(const std::string& bytes) : Element(std::string_view(bytes)) {}
  Element(const char* text) : Element(std::string_view(text)) {}
  template <std::integral Integer>
  Element(Integer value) : bytes_(nullptr), number_(static_cast<std::int64_t>(value)) {}

  bool is_integer() const { return bytes_ == nullptr; }
  std::int64_t integer() const { return number_; }                                        // Only if is_integer().
  std::string_view bytes() const { return {bytes_, static_cast<std::size_t>(number_)}; }  // Only if not.

  Text text() const { return Text(*this); }
  std::string string() const { return std::string(text().view()); }

  std::size_t size() const { return is_integer() ? text().view().size() : bytes().size(); }
  bool operator==(const Element& other) const {
    if (is_integer() && other.is_integer()) return number_ == other.number_;
    return text().view() == other.text().view();
  }

  // The same element, as an integer if its bytes spell one.
  Element compacted() const {
    if (is_integer() || number_ == 0 || number_ > 20 || bytes_[0] > '9') return *this;
    const auto value = parse_integer(bytes());
    return value ? Element(*value) : *this;
  }

 private:
  const char* bytes_;
  std::int64_t number_;
};

}  // namespace redoubt
