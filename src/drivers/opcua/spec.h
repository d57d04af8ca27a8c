#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "driver/deadband.h"
#include "driver/driver.h"
#include "opcua/node_id.h"
#include "opcua/settings.h"
#include "opcua/value.h"

namespace cuttle::opcua_device {

struct Property {
  std::string name;
  std::string_view type_name;
  opcua::NodeId node;
  std::optional<opcua::Variant> value;  // to write
};

// An OPCUADevice's spec, checked.
struct Spec {
  opcua::Settings settings;
  Duration sync_interval{};
  std::vector<Property> properties;
  driver::Deadbands deadbands{{{"value", "sourceTimestamp"}, [](const driver::Status& entry) {
                                 return driver::number_spelled_in(entry, "value");
                               }}};

  // Each changes when its subject does.
  std::string settings_digest;
  std::string writes_digest;
};

Result<Spec> read_spec(const driver::Device& device);

}  // namespace cuttle::opcua_device
