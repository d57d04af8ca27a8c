#pragma once

#include <memory>
#include <optional>

#include "base/task_group.h"

namespace cuttle::testing {

// A task that runs in a group while the test does something else.
template <typename T>
class Started {
 public:
  Started(TaskGroup& group, Task<T> task) : loop_(&group.context().loop()) {
    group.spawn(keep(std::move(task), outcome_));
  }

  // Whether it has ended, once the loop has settled.
  bool done() const {
    loop_->settle();
    return outcome_->has_value();
  }

  // Runs the loop until it ends.
  T get() {
    loop_->run_until([this] { return outcome_->has_value(); });
    return *std::move(*outcome_);
  }

 private:
  static Task<void> keep(Task<T> task, std::shared_ptr<std::optional<T>> outcome) {
    outcome->emplace(co_await task);
  }

  EventLoop* loop_;
  std::shared_ptr<std::optional<T>> outcome_ = std::make_shared<std::optional<T>>();
};

}  // namespace cuttle::testing
