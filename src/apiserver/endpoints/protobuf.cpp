#include "apiserver/endpoints/protobuf.h"

#include <algorithm>

#include "base/text.h"
#include "base/time.h"

namespace cuttle::apiserver {
namespace {

struct WireField {
  std::uint64_t number = 0;
  bool delimited = false;
  std::uint64_t integer = 0;  // or the size of `bytes`
  std::string_view bytes;
};

Result<std::uint64_t> take_varint(std::string_view& rest) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64 && !rest.empty(); shift += 7) {
    const auto byte = static_cast<std::uint8_t>(rest.front());
    rest.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80U) {
      return value;
    }
  }
  return fail(Code::invalid, "a number is cut short or too long");
}

// Kubernetes' own kinds have only varints and length-delimited fields.
Result<WireField> take_field(std::string_view& rest) {
  const std::uint64_t tag = TRY(take_varint(rest));
  WireField field{.number = tag >> 3U, .delimited = (tag & 7U) == 2, .integer = TRY(take_varint(rest))};
  if (field.delimited ? field.integer > rest.size() : (tag & 7U) != 0) {
    return fail(Code::invalid, "field {} is cut short or has an unknown wire type", field.number);
  }
  field.bytes = rest.substr(0, field.delimited ? field.integer : 0);
  rest.remove_prefix(field.bytes.size());
  return field;
}

// Fields 1 and 2, which are all that a map entry, a time or the envelope has to say.
Result<std::pair<WireField, WireField>> read_pair(std::string_view message) {
  std::pair<WireField, WireField> pair;
  while (!message.empty()) {
    const WireField field = TRY(take_field(message));
    if (field.number == 1 || field.number == 2) {
      (field.number == 1 ? pair.first : pair.second) = field;
    } else if (field.integer != 0) {
      return fail(Code::unsupported, "field {} is not known", field.number);
    }
  }
  return pair;
}

Result<Json> read_message(std::string_view message, const Json& schema);

// Null for a time that is not set.
Result<Json> read_value(const WireField& field, const Json& schema) {
  const std::string_view type = as_text(at(schema, "type"));
  if (field.number != 0 && field.delimited == (type == "integer" || type == "boolean")) {
    return fail(Code::invalid, "the wire type does not fit the type {}", type);
  }
  if (at(schema, "format") == "date-time") {
    constexpr std::uint64_t latest = 9'000'000'000;  // about all that the clock can hold
    const std::chrono::seconds since_1970(std::min(TRY(read_pair(field.bytes)).first.integer, latest));
    return field.bytes.empty() ? Json() : Json(format_timestamp(WallTime(since_1970)));
  }
  if (type == "string") {
    return at(schema, "format") == "byte" ? encode_base64(field.bytes) : valid_utf8(field.bytes);
  }
  if (type == "object") {
    return read_message(field.bytes, schema);
  }
  return type == "boolean" ? Json(field.integer != 0) : Json(static_cast<std::int64_t>(field.integer));
}

Result<> read_member(Json& object, const std::string& name, const WireField& field, const Json& schema) {
  if (schema.contains("items")) {
    object[name].push_back(TRY(read_value(field, at(schema, "items"))));
  } else if (schema.contains("additionalProperties")) {
    const auto [key, value] = TRY(read_pair(field.bytes));
    object[name][valid_utf8(key.bytes)] = TRY(read_value(value, at(schema, "additionalProperties")));
  } else if (Json value = TRY(read_value(field, schema)); !value.is_null() && value != "") {
    object[name] = std::move(value);  // clients send even the strings that they have not set
  }
  return {};
}

// Recurses only as deep as the schema does.
Result<Json> read_message(std::string_view message, const Json& schema) {
  const Json::object_t& members = as_object(at(schema, "properties"));
  Json object = Json::object();
  while (!message.empty()) {
    const WireField field = TRY(take_field(message));
    const auto known = std::ranges::find_if(
        members, [&](const auto& entry) { return at(entry.second, "x-protobuf-field") == field.number; });
    if (known != members.end()) {
      TRY(within(known->first, read_member(object, known->first, field, known->second)));
    } else if (field.integer != 0) {
      return fail(Code::unsupported, "field {} is not known", field.number);
    }
  }
  return object;
}

}  // namespace

Result<Json> parse_protobuf_object(std::string_view bytes, const Json& schema) {
  constexpr std::string_view magic("k8s\0", 4);
  if (!bytes.starts_with(magic)) {
    return fail(Code::invalid, "it does not begin as Kubernetes' protobuf does");
  }
  const auto [type, content] = TRY(read_pair(bytes.substr(magic.size())));
  const auto [api_version, kind] = TRY(read_pair(type.bytes));
  Json object = TRY(read_message(content.bytes, schema));
  object.update({{"apiVersion", valid_utf8(api_version.bytes)}, {"kind", valid_utf8(kind.bytes)}});
  return object;
}

}  // namespace cuttle::apiserver
