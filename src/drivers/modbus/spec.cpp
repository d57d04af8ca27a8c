#include "drivers/modbus/spec.h"

#include <algorithm>

#include "base/text.h"
#include "driver/field.h"

namespace cuttle::modbus {
namespace {

using driver::Field;

constexpr std::size_t max_properties = 10'000;
constexpr Duration default_sync_interval = 15s;
constexpr Duration default_timeout = 10s;
constexpr Duration least_period = 10ms;
constexpr Duration max_timeout = 1min;  // other devices wait meanwhile, and a limb expects an answer

template <typename T>
struct Spelling {
  std::string_view name;
  T value;
};

constexpr auto type_names = std::to_array<Spelling<Type>>({
    {"int16", Type::int16},
    {"int", Type::int32},
    {"int32", Type::int32},
    {"int64", Type::int64},
    {"uint16", Type::uint16},
    {"uint", Type::uint32},
    {"uint32", Type::uint32},
    {"uint64", Type::uint64},
    {"float", Type::float32},
    {"double", Type::float64},
    {"boolean", Type::boolean},
    {"hexString", Type::hex},
});

constexpr auto table_names = std::to_array<Spelling<Table>>({
    {"CoilRegister", Table::coils},
    {"DiscreteInputRegister", Table::discrete_inputs},
    {"HoldingRegister", Table::holding_registers},
    {"InputRegister", Table::input_registers},
});

constexpr auto order_names = std::to_array<Spelling<ByteOrder>>({
    {"BigEndian", ByteOrder::abcd},
    {"BigEndianSwap", ByteOrder::badc},
    {"LittleEndian", ByteOrder::dcba},
    {"LittleEndianSwap", ByteOrder::cdab},
});

Result<Duration> read_period(const Field& field, Duration fallback) {
  const Duration period = TRY(field.duration(fallback));
  return period <= 0s ? fallback : std::max(period, least_period);
}

Result<Target> read_target(const Field& protocol) {
  const Field tcp = protocol["tcp"];
  if (!tcp.present()) {
    return protocol["rtu"].present()
               ? protocol["rtu"].refuse(
                     "serial ports are not supported; use tcp, through a Modbus TCP gateway")
               : tcp.refuse("is required");
  }
  const Field endpoint = tcp["endpoint"];
  // In lower case, so that all spellings of a name share a connection.
  return Target{.endpoint = TRY(endpoint.blame(net::parse_host_port(to_lower(TRY(endpoint.text()))))),
                .unit = static_cast<std::uint8_t>(TRY(tcp["workerID"].integer(1, 247)))};
}

Result<Span> read_span(const Field& visitor, const Spelling<Type>& type) {
  const auto* table = TRY(visitor["register"].choice(table_names));
  const auto allowed = readable_quantities(table->value, type.value);
  if (!allowed) {
    return visitor["register"].refuse("{} cannot hold type {}", table->name, type.name);
  }
  const Span span{
      .table = table->value,
      .address = static_cast<int>(TRY(visitor["offset"].integer(0, table_size - 1))),
      .count = static_cast<int>(TRY(visitor["quantity"].integer(1, max_read_count(table->value), 1)))};
  if (span.count < allowed->least || span.count > allowed->most) {
    return visitor["quantity"].refuse("type {} in {} needs {}{}, not {}", type.name, table->name,
                                      allowed->least < allowed->most ? "at least " : "", allowed->least,
                                      span.count);
  }
  if (span.end() > table_size) {
    return visitor["quantity"].refuse("{} from offset {} runs past the last address", span.count,
                                      span.address);
  }
  return span;
}

Result<Property> read_property(std::string_view name, const Field& property) {
  const auto* type = TRY(property["type"].choice(type_names));
  const Field visitor = property["visitor"];
  return Property{.name = std::string(name),
                  .type_name = type->name,
                  .layout = {.span = TRY(read_span(visitor, *type)),
                             .type = type->value,
                             .order = TRY(visitor["endianness"].choice(order_names, "BigEndian"))->value},
                  .operations = TRY(driver::read_operations(visitor["orderOfOperations"]))};
}

// The request that writes the property's value, if there is one to write.
Result<std::optional<Bytes>> read_write_request(const Field& property, const Layout& layout) {
  const Field value = property["value"];
  const auto text = TRY(value.text(""));
  if (TRY(property["readOnly"].boolean(false)) || text.empty()) {
    return std::nullopt;
  }
  if (!is_writable(layout.span.table)) {
    return value.refuse("only CoilRegister and HoldingRegister can be written");
  }
  if (const int most = max_write_count(layout.span.table); layout.span.count > most) {
    return value.refuse("a write has a quantity of at most {}, not {}", most, layout.span.count);
  }
  return write_request(layout.span, TRY(value.blame(encode_value(layout, text))));
}

}  // namespace

Result<Spec> read_spec(const Json& json) {
  const Field root(json);
  const auto properties = TRY(root["properties"].named_items(max_properties));
  Spec spec{
      .target = TRY(read_target(root["protocol"])),
      .sync_interval = TRY(read_period(root["parameters"]["syncInterval"], default_sync_interval)),
      .timeout = std::min(TRY(read_period(root["parameters"]["timeout"], default_timeout)), max_timeout),
      .properties_digest = sha256_hex(to_text(root["properties"].json()))};
  spec.properties.reserve(properties.size());
  for (const auto& [name, field] : properties) {
    Property property = TRY(read_property(name, field));
    if (auto request = TRY(read_write_request(field, property.layout))) {
      spec.writes.push_back({spec.properties.size(), *std::move(request)});
    }
    spec.properties.push_back(std::move(property));
  }
  return spec;
}

}  // namespace cuttle::modbus
