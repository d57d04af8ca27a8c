#include "drivers/modbus/planner.h"

#include <algorithm>

namespace cuttle::modbus {
namespace {

// `next` starts no earlier than `read`.
bool can_extend(const Span& read, const Span& next) {
  return next.table == read.table && next.address <= read.end() &&
         next.end() - read.address <= max_read_count(read.table);
}

}  // namespace

Plan plan_reads(std::vector<Wanted> values) {
  std::ranges::sort(values);
  Plan plan;
  for (const Wanted& value : values) {
    if (plan.empty() || !can_extend(plan.back().span, value.span)) {
      plan.push_back({.span = value.span});
    }
    PlannedRead& read = plan.back();
    read.span.count = std::max(read.span.count, value.span.end() - read.span.address);
    read.values.push_back(value);
  }
  return plan;
}

bool split_read(Plan& plan, std::size_t index) {
  const auto& values = plan[index].values;
  if (values.size() == 1) {
    return false;
  }
  const auto middle = values.begin() + std::ssize(values) / 2;
  Plan smaller = plan_reads({values.begin(), middle});
  std::ranges::move(plan_reads({middle, values.end()}), std::back_inserter(smaller));
  const auto place = plan.erase(plan.begin() + static_cast<std::ptrdiff_t>(index));
  plan.insert(place, smaller.begin(), smaller.end());
  return true;
}

}  // namespace cuttle::modbus
