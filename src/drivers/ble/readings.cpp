#include "drivers/ble/readings.h"

#include <algorithm>

#include "driver/numbers.h"
#include "driver/quality.h"

namespace cuttle::ble {
namespace {

Result<std::string> shown_value(const Property& property, const Result<std::string>& bytes) {
  if (!bytes) {
    return bytes;
  }
  if (property.access == Access::notify_only) {
    return valid_utf8(*bytes);
  }
  return driver::fixed_float(TRY(convert(property.visitor->converter, *bytes)));
}

}  // namespace

void Readings::record(std::size_t index, const Result<std::string>& bytes, WallTime time) {
  const Property& property = properties_[index];
  const auto value = shown_value(property, bytes);
  driver::Status entry{{"name", property.name}};
  if (value && !value->empty()) {
    entry["value"] = *value;
  }
  entry["accessMode"] = property.access_name;
  entry["updatedAt"] = format_timestamp(time);
  entry["quality"] = driver::name_of(value ? driver::Quality::good : driver::Quality::bad);
  if (!value) {
    entry["error"] = value.error().message;
  }
  entries_[index] = std::move(entry);
}

bool Readings::complete() const {
  return std::ranges::none_of(entries_, [](const driver::Status& entry) { return entry.is_null(); });
}

driver::Status Readings::status() const {
  auto status = driver::Status::object();
  if (!entries_.empty()) {
    status["properties"] = entries_;
  }
  return status;
}

}  // namespace cuttle::ble
