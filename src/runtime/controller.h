#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "base/signal.h"
#include "kube/resource.h"
#include "runtime/work_queue.h"

namespace cuttle::runtime {

// When a key wants examining again, if nothing changes before then.
struct Next {
  static Next on_change() { return {never}; }
  static Next at(Instant due) { return {due}; }

  Instant due;
};

// Told which key to examine, never what happened to it, so merged or repeated events do no harm.
// An error, or an exception, is tried again with back-off.
using Reconciler = std::function<Task<Result<Next>>(Context, kube::ObjectKey)>;

// Runs a reconciler for each key that is enqueued: several keys at once, but no key twice at once.
class Controller {
 public:
  struct Options {
    std::string name;
    std::size_t concurrency = 1;
  };

  struct Counts {
    std::size_t succeeded = 0;
    std::size_t rescheduled = 0;
    std::size_t failed = 0;
    std::size_t active = 0;
  };

  Controller(EventLoop& loop, Options options, Reconciler reconciler)
      : loop_(loop), options_(std::move(options)), reconciler_(std::move(reconciler)) {}

  void enqueue(const kube::ObjectKey& key) { enqueue(key, loop_.now()); }
  void enqueue(const kube::ObjectKey& key, Instant due);
  void enqueue(const std::vector<kube::ObjectKey>& keys);

  Task<void> run(Context ctx);

  const Options& options() const { return options_; }
  const Counts& counts() const { return counts_; }

 private:
  Task<void> process(Context ctx, kube::ObjectKey key);
  Task<Result<Next>> reconcile_guarded(Context ctx, kube::ObjectKey key);

  EventLoop& loop_;
  Options options_;
  Reconciler reconciler_;
  WorkQueue queue_;
  Signal changed_;
  Counts counts_;
};

}  // namespace cuttle::runtime
