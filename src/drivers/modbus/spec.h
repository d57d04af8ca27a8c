#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/time.h"
#include "driver/operations.h"
#include "drivers/modbus/values.h"
#include "net/address.h"

namespace cuttle::modbus {

struct Target {
  net::HostPort endpoint;
  std::uint8_t unit = 0;

  bool operator==(const Target&) const = default;
};

struct Property {
  std::string name;
  std::string_view type_name;  // as the spec spells it
  Layout layout;
  std::vector<driver::Operation> operations;
};

struct Write {
  std::size_t property = 0;
  Bytes request;
};

// A ModbusDevice's spec, checked: every request that follows from it is a legal one.
struct Spec {
  Target target;
  Duration sync_interval{};
  Duration timeout{};
  std::vector<Property> properties;
  std::vector<Write> writes;
  std::string properties_digest;  // differs after any edit to the properties, even to a description
};

Result<Spec> read_spec(const Json& json);

}  // namespace cuttle::modbus
