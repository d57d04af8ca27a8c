#pragma once

#include <stdexcept>
#include <string>

#include "base/result.h"

namespace cuttle::testing {

// The value of a result that must hold; otherwise the test fails with the error's message.
template <typename T, typename E>
T must(std::expected<T, E> result) {
  if (!result) {
    throw std::runtime_error("unexpected error: " + result.error().message);
  }
  return detail::unwrap(std::move(result));
}

// The error of a result that must fail.
template <typename T, typename E>
E error_of(const std::expected<T, E>& result) {
  if (result) {
    throw std::runtime_error("an error was expected");
  }
  return result.error();
}

}  // namespace cuttle::testing
