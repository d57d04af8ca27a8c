#include "apiserver/registry/in_parallel.h"
#include "apiserver/registry/metadata.h"
#include "apiserver/registry/store.h"
#include "base/text.h"

namespace cuttle::apiserver {
namespace {

Json deletion_receipt(const kube::Resource& resource, const Json& object) {
  Json details = Status(200, "").about(resource, as_text(at(object, "metadata", "name"))).details;
  details["uid"] = at(object, "metadata", "uid");
  return {{"apiVersion", "v1"},
          {"kind", "Status"},
          {"metadata", Json::object()},
          {"status", "Success"},
          {"details", details}};
}

void mark_deleted(Json& metadata, WallTime now) {
  metadata["deletionTimestamp"] = format_timestamp(now);
  metadata["deletionGracePeriodSeconds"] = 0;
  if (const auto generation = as_integer(at(metadata, "generation"));
      generation && *generation < std::numeric_limits<std::int64_t>::max()) {
    metadata["generation"] = *generation + 1;
  }
}

}  // namespace

Task<Outcome<rest::Encoded>> Store::remove(rest::Call& call, rest::DeleteOptions options) {
  const auto lock = CO_TRY(co_await database_.lock(call.ctx, {&collection_, call.key}));
  const RecordPtr record = lock.slot().find();
  if (!record) {
    co_return not_found(kind_.resource, call.key.name);
  }
  const Json old = read(*record);
  CO_TRY(check_precondition(kind_.resource, old, "uid", options.uid));
  CO_TRY(check_precondition(kind_.resource, old, "resourceVersion", options.resource_version));

  Json object = old;
  if (!is_deleting(old)) {
    mark_deleted(object["metadata"], call.ctx.wall_time());
    CO_TRY(strategy_->begin_deletion(object, call.ctx.wall_time()));
  }
  if (options.propagation != rest::Propagation::unspecified) {
    set_finalizer(object, orphan_finalizer, options.propagation == rest::Propagation::orphan);
    set_finalizer(object, foreground_finalizer, options.propagation == rest::Propagation::foreground);
  }
  const bool released = is_released(object);
  const rest::Encoded saved = CO_TRY(co_await save(lock, std::move(object), old, call.dry_run));
  co_return released ? rest::encode(deletion_receipt(kind_.resource, old)) : saved;
}

Task<Outcome<>> Store::remove_record(Context ctx, RecordPtr record, rest::DeleteOptions options,
                                     bool dry_run) {
  rest::Call call{.ctx = ctx, .key = record->key(), .dry_run = dry_run};
  const bool guarded = options.uid || options.resource_version;
  if (!guarded) {
    options.uid = record->summary().uid;
  }
  const auto removed = co_await remove(call, std::move(options));
  if (!removed && (guarded || removed.error().code != 409)) {
    co_return Refusal(removed.error());
  }
  co_return {};
}

Task<Outcome<>> Store::remove_records(Context ctx, std::vector<RecordPtr> records,
                                      rest::DeleteOptions options, bool dry_run) {
  co_return co_await in_parallel(ctx, std::move(records),
                                 [&](const Context& worker, const RecordPtr& record) {
                                   return remove_record(worker, record, options, dry_run);
                                 });
}

Task<Outcome<rest::List>> StandardStore::remove_all(rest::Call& call, rest::ListOptions which,
                                                    rest::DeleteOptions options) {
  const Selection selection = CO_TRY(select(call, which));
  CO_TRY(co_await remove_records(call.ctx, selection.page.records, std::move(options), call.dry_run));
  co_return present(selection);
}

}  // namespace cuttle::apiserver
