#pragma once

#include <span>
#include <string>
#include <string_view>

namespace cuttle::kube {

// The line of a key, named from the top down, in the first mapping of a text that parse_yaml accepts.
// If it is not written there, the line of the nearest key above it that is, or else 1.
int line_of_key(std::string_view text, std::span<const std::string> path);

}  // namespace cuttle::kube
