#include "runtime/controller.h"

#include <exception>

#include "base/log.h"
#include "base/task_group.h"

namespace cuttle::runtime {
namespace {

// Losing a race is routine, and an outage is reported by the informers: once, not for every key.
log::Level level_of_failure(Code code) {
  const bool routine = code == Code::cancelled || code == Code::conflict || code == Code::not_found ||
                       code == Code::unavailable;
  return routine ? log::Level::debug : log::Level::warn;
}

}  // namespace

void Controller::enqueue(const kube::ObjectKey& key, Instant due) {
  queue_.add(key, due);
  changed_.notify_one();
}

void Controller::enqueue(const std::vector<kube::ObjectKey>& keys) {
  for (const kube::ObjectKey& key : keys) {
    enqueue(key);
  }
}

Task<void> Controller::run(Context ctx) {
  TaskGroup workers(ctx);
  while (!ctx.stop_requested()) {
    if (counts_.active == options_.concurrency) {
      std::ignore = co_await changed_.wait(ctx);
    } else if (auto key = queue_.take(ctx.now())) {
      ++counts_.active;
      workers.spawn(process(workers.context(), *std::move(key)));
    } else {
      std::ignore = co_await changed_.wait(ctx.with_deadline(queue_.next_due()));
    }
  }
  co_await workers.join();
}

Task<void> Controller::process(Context ctx, kube::ObjectKey key) {
  const auto next = co_await reconcile_guarded(ctx, key);
  if (next) {
    ++(next->due == never ? counts_.succeeded : counts_.rescheduled);
    queue_.add(key, next->due);
    queue_.done(key);
  } else {
    ++counts_.failed;
    queue_.failed(key, ctx.now());
    log::write(level_of_failure(next.error().code), "reconcile failed",
               {{"controller", options_.name}, {"object", key.text()}, {"error", next.error().message}});
  }
  --counts_.active;
  changed_.notify_one();
}

Task<Result<Next>> Controller::reconcile_guarded(Context ctx, kube::ObjectKey key) {
  try {
    co_return co_await reconciler_(std::move(ctx), std::move(key));
  } catch (const std::exception& exception) {
    co_return fail(Code::internal, "exception: {}", exception.what());
  }
}

}  // namespace cuttle::runtime
