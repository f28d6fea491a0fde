// JSON for every REDOUBT_RECORD. Slow to compile: include it only in the few files that hold codecs.
// - Absent fields keep their defaults, so neighbouring releases understand each other. Unknown fields are kept by a
//   record that has UnknownFields, and otherwise skipped: see record.h.
// - An enumerator kSomeName is "some_name"; a variant is {"TypeName": {...}}; durations and times are counts.
#pragma once

#include <array>
#include <boost/describe/enumerators.hpp>
#include <boost/describe/members.hpp>
#include <boost/json/value.hpp>
#include <boost/mp11/algorithm.hpp>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "common/base/result.h"
#include "common/base/slot_set.h"
#include "common/base/time.h"
#include "common/net/address.h"
#include "common/topology/event_kind.h"
#include "common/topology/ids.h"
#include "common/topology/table.h"

namespace redoubt::json {

using Value = boost::json::value;

std::string print(const Value& value);
Result<Value> parse(std::string_view text);
std::string enumerator_name(std::string_view identifier);

template <typename T, template <typename...> class Template>
constexpr bool kIs = false;
template <typename... Arguments, template <typename...> class Template>
constexpr bool kIs<Template<Arguments...>, Template> = true;

template <typename T>
using Fields = boost::describe::describe_members<T, boost::describe::mod_public>;

// Strings may hold any bytes. Unless they are plain ASCII they travel as {"hex": "..."}, since JSON demands UTF-8.
void write_text(Value& out, const std::string& text);
bool read_text(const Value& in, std::string& text);

// Of the fields in `in` that are not `known`, puts into `kept` those that it can hold, if it is not null, and names
// the rest in `skipped`.
void read_unknown(const boost::json::object& in, std::string_view record, std::span<const std::string_view> known,
                  UnknownFields* kept, SkippedFields& skipped);
void write_unknown(boost::json::object& out, const UnknownFields& kept);

enum class Style {
  kFull,
  kSparse,  // Leaves out each field that is zero, false or empty, as its default is.
};

template <typename T>
bool is_blank(const T& value) {
  if constexpr (requires { value.empty(); }) {
    return value.empty();
  } else if constexpr (std::is_scalar_v<T> || kIs<T, std::chrono::duration>) {
    return value == T{};
  } else {
    return false;
  }
}

template <typename T>
const T& defaults() {
  static const T value{};
  return value;
}

template <typename T>
void write(Value& out, const T& value, Style style = Style::kFull) {
  if constexpr (std::is_arithmetic_v<T>) {
    out = value;
  } else if constexpr (std::is_same_v<T, std::string>) {
    write_text(out, value);
  } else if constexpr (std::is_same_v<T, net::Address>) {
    write_text(out, value == net::Address{} ? "" : net::to_string(value));
  } else if constexpr (std::is_same_v<T, SlotSet>) {
    write_text(out, to_string(value));
  } else if constexpr (std::is_same_v<T, topology::EventKind>) {
    write_text(out, std::string(value.name()));
  } else if constexpr (boost::describe::has_describe_enumerators<T>::value) {
    boost::mp11::mp_for_each<boost::describe::describe_enumerators<T>>([&](auto each) {
      if (each.value == value) write_text(out, enumerator_name(each.name));
    });
  } else if constexpr (std::is_enum_v<T>) {
    out = static_cast<std::underlying_type_t<T>>(value);
  } else if constexpr (kIs<T, topology::Id>) {
    write_text(out, value.text);
  } else if constexpr (kIs<T, std::chrono::duration>) {
    out = value.count();
  } else if constexpr (kIs<T, std::chrono::time_point>) {
    out = value.time_since_epoch().count();
  } else if constexpr (kIs<T, std::optional>) {
    if (value) write(out, *value, style);
  } else if constexpr (kIs<T, std::vector> || kIs<T, topology::Table>) {
    boost::json::array& items = out.emplace_array();
    for (const auto& item : value) write(items.emplace_back(nullptr), item, style);
  } else if constexpr (kIs<T, std::variant>) {
    std::visit([&](const auto& held) { write(out.emplace_object()[record_name(&held)], held, style); }, value);
  } else {
    [[maybe_unused]] boost::json::object& fields = out.emplace_object();
    boost::mp11::mp_for_each<Fields<T>>([&](auto field) {
      using Member = std::remove_cvref_t<decltype(value.*field.pointer)>;
      if constexpr (std::is_same_v<Member, UnknownFields>) {
        write_unknown(fields, value.*field.pointer);
      } else if constexpr (kIs<Member, std::optional>) {
        if (value.*field.pointer) write(fields[field.name], value.*field.pointer, style);
      } else if constexpr (!std::is_same_v<Member, SkippedFields>) {
        const bool is_implied =
            style == Style::kSparse && is_blank(value.*field.pointer) && is_blank(defaults<T>().*field.pointer);
        if (!is_implied) write(fields[field.name], value.*field.pointer, style);
      }
    });
  }
}

// False if `in` has the wrong shape.
template <typename T>
bool read(const Value& in, T& value, SkippedFields& skipped);

template <typename T>
bool read_record(const boost::json::object& in, T& value, SkippedFields& skipped) {
  const std::ptrdiff_t skipped_before = std::ssize(skipped.names);
  UnknownFields* kept = nullptr;
  SkippedFields* reported = nullptr;
  std::array<std::string_view, boost::mp11::mp_size<Fields<T>>::value> known;
  std::size_t count = 0;
  bool ok = true;
  boost::mp11::mp_for_each<Fields<T>>([&](auto field) {
    using Member = std::remove_cvref_t<decltype(value.*field.pointer)>;
    if constexpr (std::is_same_v<Member, UnknownFields>) {
      kept = &(value.*field.pointer);
    } else if constexpr (std::is_same_v<Member, SkippedFields>) {
      reported = &(value.*field.pointer);
    } else if (const Value* found = in.if_contains(field.name)) {
      known[count++] = field.name;
      ok = ok && read(*found, value.*field.pointer, skipped);
    }
  });
  if (count < in.size()) read_unknown(in, record_name(&value), {known.data(), count}, kept, skipped);
  if (reported != nullptr) reported->names.assign(skipped.names.begin() + skipped_before, skipped.names.end());
  return ok;
}

template <typename T>
bool read(const Value& in, T& value, SkippedFields& skipped) {
  bool ok = false;
  if constexpr (std::is_same_v<T, bool>) {
    if ((ok = in.is_bool())) value = in.get_bool();
  } else if constexpr (std::is_arithmetic_v<T>) {
    boost::json::error_code failure;
    value = in.to_number<T>(failure);
    ok = !failure;
  } else if constexpr (std::is_same_v<T, std::string>) {
    ok = read_text(in, value);
  } else if constexpr (std::is_same_v<T, net::Address>) {
    if (!in.is_string()) return false;
    Result<net::Address> address = net::parse_address(in.get_string());
    value = address ? *address : net::Address{};
    ok = address || in.get_string().empty();
  } else if constexpr (std::is_same_v<T, SlotSet>) {
    if (!in.is_string()) return false;
    Result<SlotSet> slots = SlotSet::parse(in.get_string());
    if ((ok = slots.ok())) value = slots.take();
  } else if constexpr (std::is_same_v<T, topology::EventKind>) {
    std::string name;
    const std::optional<T> kind = read_text(in, name) ? T::read(name) : std::nullopt;
    if ((ok = kind.has_value())) value = *kind;
  } else if constexpr (boost::describe::has_describe_enumerators<T>::value) {
    boost::mp11::mp_for_each<boost::describe::describe_enumerators<T>>([&](auto each) {
      if (!in.is_string() || in.get_string() != enumerator_name(each.name)) return;
      value = each.value;
      ok = true;
    });
  } else if constexpr (std::is_enum_v<T>) {
    std::underlying_type_t<T> count{};
    ok = read(in, count, skipped);
    value = T{count};
  } else if constexpr (kIs<T, topology::Id>) {
    ok = read_text(in, value.text);
  } else if constexpr (kIs<T, std::chrono::duration> || kIs<T, std::chrono::time_point>) {
    std::int64_t count = 0;
    ok = read(in, count, skipped);
    value = T(std::chrono::duration<std::int64_t, typename T::period>(count));
  } else if constexpr (kIs<T, std::optional>) {
    ok = in.is_null() || read(in, value.emplace(), skipped);
  } else if constexpr (kIs<T, std::vector> || kIs<T, topology::Table>) {
    if (!(ok = in.is_array())) return false;
    value = {};
    for (const Value& each : in.get_array()) {
      std::remove_cvref_t<decltype(*value.begin())> item{};
      if (!read(each, item, skipped)) return false;
      if constexpr (kIs<T, std::vector>) {
        value.push_back(std::move(item));
      } else {
        value.put(std::move(item));
      }
    }
  } else if constexpr (kIs<T, std::variant>) {
    if (!in.is_object() || in.get_object().size() != 1) return false;
    const auto& only = *in.get_object().begin();
    boost::mp11::mp_for_each<
        boost::mp11::mp_transform<std::add_pointer_t, boost::mp11::mp_rename<T, boost::mp11::mp_list>>>(
        [&]<typename Held>(Held* tag) {
          if (std::string_view(only.key()) != record_name(tag)) return;
          ok = read(only.value(), value.template emplace<Held>(), skipped);
        });
  } else {
    ok = in.is_object() && read_record(in.get_object(), value, skipped);
  }
  return ok;
}

template <typename T>
std::string encode(const T& value, Style style = Style::kFull) {
  Value out;
  write(out, value, style);
  return print(out);
}

template <typename T>
Result<T> decode(std::string_view text, SkippedFields& skipped) {
  const Value in = TRY(parse(text));
  T value{};
  if (read(in, value, skipped)) return value;
  return error("the JSON has a field of the wrong type, or a kind unknown to this release");
}

template <typename T>
Result<T> decode(std::string_view text) {
  SkippedFields skipped;
  return decode<T>(text, skipped);
}

}  // namespace redoubt::json
