#pragma once

#include <stdexcept>
#include <string>

#include "base/metrics.h"

namespace cuttle::testing {

// What a scrape shows for a series, named with its labels as it is written there.
inline double sample(metrics::Registry& registry, const std::string& series) {
  const std::string text = registry.text();
  const std::size_t start = text.find('\n' + series + ' ');
  if (start == std::string::npos) {
    throw std::runtime_error("no such series: " + series);
  }
  return std::stod(text.substr(start + series.size() + 2));
}

}  // namespace cuttle::testing
