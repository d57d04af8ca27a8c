#pragma once

#include <cstddef>
#include <vector>

#include "drivers/modbus/pdu.h"

// Chooses the requests that read a device's properties.
namespace cuttle::modbus {

struct Wanted {
  Span span;
  std::size_t property = 0;

  auto operator<=>(const Wanted&) const = default;
};

// One request, and the values that lie wholly inside it.
struct PlannedRead {
  Span span;
  std::vector<Wanted> values;
};

using Plan = std::vector<PlannedRead>;

// Merges values that touch or overlap, within the protocol's limits. It never reads across a gap, since
// devices refuse addresses that they lack, and reading some registers has side effects.
Plan plan_reads(std::vector<Wanted> values);

// For a read that was refused: puts smaller ones in its place, or gives false if it is for one value
// alone. Repeating this corners the values at fault, and keeps the rest merged in a few reads.
bool split_read(Plan& plan, std::size_t index);

}  // namespace cuttle::modbus
