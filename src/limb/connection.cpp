#include "limb/connection.h"

#include "base/text.h"

namespace cuttle::limb {
namespace {

constexpr std::size_t max_adaptor_message = 16384;
constexpr Duration answer_timeout = 90s;
constexpr Duration close_timeout = 2s;
// A stream that lasts this long earns a quick reopening.
constexpr Duration steady_stream = 30s;

// Not of the wire form, whose maps have no fixed order.
std::size_t hash_of(const adaptor::ConnectRequest& request) {
  std::string flat = request.device;
  for (const auto& [name, items] : request.references) {
    flat += fmt::format("{}:{}{}:", name.size(), name, items.size());
    for (const auto& [item, bytes] : items) {
      flat += fmt::format("{}:{}{}:{}", item.size(), item, bytes.size(), bytes);
    }
  }
  return std::hash<std::string>()(flat);
}

Result<Json> status_in(const adaptor::ConnectReply& reply) {
  if (!reply.error_message.empty()) {
    return fail({Code::unavailable, shorten(reply.error_message, max_adaptor_message)});
  }
  Json device = TRY(within("the adaptor's reply cannot be read", parse_json(reply.device)));
  if (!device.is_object() || !(device["status"].is_object() || device["status"].is_null())) {
    return fail(Code::invalid, "the adaptor's reply is not a device with a status");
  }
  return device["status"].is_null() ? Json::object() : std::move(device["status"]);
}

}  // namespace

struct Connection::Line {
  explicit Line(metrics::Gauge& count) : streams(count) { streams.add(1); }
  Line(const Line&) = delete;
  Line& operator=(const Line&) = delete;
  ~Line() { streams.add(-1); }

  Instant answer_due() const { return unanswered_since ? *unanswered_since + answer_timeout : never; }

  metrics::Gauge& streams;
  std::unique_ptr<adaptor::DeviceStream> stream;
  std::unique_ptr<adaptor::ConnectRequest> unsent;  // only the newest matters
  std::optional<Instant> unanswered_since;
  bool has_replied = false;
  std::optional<Error> given_up;
  Signal changed;
};

void Connection::send(adaptor::ConnectRequest request) {
  EventLoop& loop = tasks_.context().loop();
  const std::size_t hash = hash_of(request);
  if (std::exchange(request_hash_, hash) == hash && loop.now() < reopen_at_) {
    return;
  }
  if (!line_) {
    reopen_at_ = never;
    line_ = std::make_shared<Line>(metrics_.streams);
    line_->stream = adaptor_->open();
    tasks_.spawn(converse(guard_.context(loop), line_));
  }
  line_->unsent = std::make_unique<adaptor::ConnectRequest>(std::move(request));
  line_->changed.notify_one();
}

Task<void> Connection::converse(Context ctx, std::shared_ptr<Line> line) {
  const Instant opened = ctx.now();
  TaskGroup conversation(ctx);
  conversation.spawn(send_requests(conversation.context(), *line, conversation));
  const Error end = co_await receive_replies(conversation.context(), *line);
  co_await conversation.stop();

  if (ctx.stop_requested()) {
    co_await line->stream->close(Context(ctx.loop()).with_timeout(close_timeout));
    co_return;
  }
  settle_request(*line, false, ctx.now());
  if (!line->has_replied) {
    metrics_.connect_errors.add();
  }
  if (ctx.now() - opened >= steady_stream) {
    backoff_.reset();
  }
  reopen_at_ = ctx.now() + backoff_.next();
  line_.reset();
  on_reply_(fail(line->given_up.value_or(end)));
}

Task<Error> Connection::receive_replies(Context ctx, Line& line) {
  while (true) {
    const auto reply = co_await line.stream->receive(ctx);
    if (const auto running = ctx.check(); !running || !reply) {
      co_return running ? reply.error() : running.error();
    }
    const Result<Json> status = status_in(*reply);
    line.has_replied = true;
    settle_request(line, status.has_value(), ctx.now());
    on_reply_(status);
  }
}

void Connection::settle_request(Line& line, bool succeeded, Instant now) {
  if (const auto sent = std::exchange(line.unanswered_since, std::nullopt)) {
    metrics_.send_latency.observe(now - *sent);
    metrics_.send_errors.add(succeeded ? 0 : 1);
  }
}

// A stream that has ended is left to the receiver, which learns the reason.
Task<void> Connection::send_requests(Context ctx, Line& line, TaskGroup& conversation) {
  while (!ctx.stop_requested() && !line.given_up) {
    if (ctx.now() >= line.answer_due()) {
      line.given_up = {Code::timed_out,
                       "the adaptor did not answer within " + format_duration(answer_timeout)};
    } else if (const auto request = std::move(line.unsent)) {
      line.unanswered_since = line.unanswered_since.value_or(ctx.now());
      const auto sent = co_await line.stream->send(ctx.with_deadline(line.answer_due()), std::move(*request));
      if (!sent && sent.error().code == Code::exhausted) {
        line.given_up = sent.error().within("the device and its references cannot be sent");
      }
    } else {
      std::ignore = co_await line.changed.wait(ctx.with_deadline(line.answer_due()));
    }
  }
  conversation.request_stop();
}

}  // namespace cuttle::limb
