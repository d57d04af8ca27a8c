#include "drivers/modbus/session.h"

#include "base/text.h"
#include "driver/cadence.h"
#include "drivers/modbus/planner.h"
#include "drivers/modbus/status.h"

namespace cuttle::modbus {
namespace {

// Reads that were split are merged again after this long, as what the device refused may have passed.
constexpr Duration plan_lifetime = 10min;

Plan plan_for(const Spec& spec) {
  std::vector<Wanted> values;
  values.reserve(spec.properties.size());
  for (const Property& property : spec.properties) {
    values.push_back({property.layout.span, values.size()});
  }
  return plan_reads(std::move(values));
}

class ModbusSession final : public driver::Session {
 public:
  explicit ModbusSession(BusPool& buses) : buses_(buses) {}

  Result<void> configure(const driver::Device& device) override {
    Spec spec = TRY(read_spec(device.spec));
    if (spec.target != spec_.target || spec.properties_digest != spec_.properties_digest) {
      writes_done_ = 0;
      plan_ = plan_for(spec);
    }
    // The new client joins before the old one leaves, so an unchanged endpoint keeps its connection.
    client_ = buses_.join(spec.target, spec.timeout);
    spec_ = std::move(spec);
    return {};
  }

  Task<Result<void>> run(Context ctx, driver::StatusSink& sink) override {
    const auto outcome = co_await drive(ctx, sink);
    if (outcome || ctx.stop_requested()) {
      co_return {};
    }
    co_return fail(name_target(outcome.error()));
  }

 private:
  Task<Result<void>> drive(Context ctx, driver::StatusSink& sink) {
    CO_TRY(co_await write_values(ctx));
    for (Instant beat = ctx.now();;) {
      CO_TRY(co_await poll(ctx, sink));
      beat = driver::next_beat(beat, spec_.sync_interval, ctx.now());
      CO_TRY(co_await sleep_until(ctx, beat));
    }
  }

  // Goes on from the first write that has not succeeded: repeating one could restart a machine.
  Task<Result<void>> write_values(Context ctx) {
    for (; writes_done_ < spec_.writes.size(); ++writes_done_) {
      const Write& write = spec_.writes[writes_done_];
      const Bytes reply = CO_TRY(co_await client_->write(ctx, write.request));
      if (const auto written = parse_write_reply(write.request, reply); !written) {
        co_return fail(Code::failed_precondition, "cannot write {}: {}",
                       quoted(spec_.properties[write.property].name), describe(written.error()));
      }
    }
    co_return {};
  }

  Task<Result<void>> poll(Context ctx, driver::StatusSink& sink) {
    if (ctx.now() >= plan_expiry_) {
      plan_ = plan_for(spec_);
      plan_expiry_ = never;
    }
    if (plan_.empty()) {
      // With nothing to read, only a reply of some kind shows that the unit is there.
      CO_TRY(co_await client_->read(ctx, read_request({Table::holding_registers, 0, 1})));
    }
    std::vector<Reading> readings(spec_.properties.size());
    for (std::size_t next = 0; next < plan_.size();) {
      const Span span = plan_[next].span;
      const Reading data = parse_read_reply(span, CO_TRY(co_await client_->read(ctx, read_request(span))));
      if (!data && !data.error().is_temporary() && split_read(plan_, next)) {
        plan_expiry_ = ctx.now() + plan_lifetime;
        continue;
      }
      for (const Wanted& value : plan_[next++].values) {
        readings[value.property] = data ? Reading(slice(span, *data, value.span)) : data;
      }
    }
    sink.report(make_status(spec_.properties, readings, ctx.wall_time()));
    co_return {};
  }

  Error name_target(const Error& error) const {
    const std::string endpoint = net::to_string(spec_.target.endpoint);
    const bool named = error.message.contains(endpoint);  // as a socket's own errors are
    return error.within(named ? fmt::format("unit {}", spec_.target.unit)
                              : fmt::format("unit {} at {}", spec_.target.unit, endpoint));
  }

  BusPool& buses_;
  Spec spec_;
  std::unique_ptr<Bus::Client> client_;
  std::size_t writes_done_ = 0;
  Plan plan_;
  Instant plan_expiry_ = never;
};

}  // namespace

std::unique_ptr<driver::Session> open_session(BusPool& buses) {
  return std::make_unique<ModbusSession>(buses);
}

}  // namespace cuttle::modbus
