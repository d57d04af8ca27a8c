#pragma once

#include <functional>
#include <string>

#include "base/json.h"
#include "base/time.h"

namespace cuttle::apiserver {

// One column of `kubectl get`.
struct Column {
  using Cell = std::function<Json(const Json& object, WallTime now)>;

  std::string name;
  Cell cell;
  std::int64_t priority = 0;  // above 0, it shows only with -o wide
  std::string type = "string";
  std::string format = {};
  std::string description = {};
};

Column name_column(std::int64_t priority = 0);
Column age_column();

// The text at a dotted path, or `otherwise`.
Column::Cell text_cell(std::string path, std::string otherwise = "");

// An entry of a CRD's additionalPrinterColumns. Fails on a bad jsonPath.
Result<Column> printer_column(const Json& definition);

// The time since `timestamp`, as kubectl shows it: "45s", "3m20s", "5h", "2y30d".
std::string age_text(const Json& timestamp, WallTime now);

}  // namespace cuttle::apiserver
