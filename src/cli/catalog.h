#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/json.h"
#include "driver/driver.h"
#include "inspect/check.h"
#include "mqtt/access.h"

// What is built into this program.
namespace cuttle::cli {

std::vector<std::unique_ptr<driver::Driver>> all_drivers(const mqtt::Access& access = {});

// DeviceLink's, then every model's.
std::vector<Json> all_crds();

// Knows every model above, and asks its driver too.
inspect::Checker make_checker();

}  // namespace cuttle::cli
