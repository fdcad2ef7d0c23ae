package io.millrace.bridge;

import io.millrace.schemas.ApiException;
import io.millrace.schemas.avro.Delta;
import io.millrace.schemas.avro.Result;
import io.vertx.core.Context;
import io.vertx.core.http.HttpServerResponse;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The calls that wait for the job, by request id. Only the event loop changes them. */
final class Exchanges {
  /** A {@link Delta} or a {@link Result}, or the {@link HttpError} that reading one gave. */
  record Reply(String id, Object value) {}

  private final Context loop;
  private final RequestWriter writer;
  private final JobWatch job;
  private final BridgeMetrics metrics;
  private final Map<String, Exchange> open = new ConcurrentHashMap<>();

  Exchanges(Context loop, RequestWriter writer, JobWatch job, BridgeMetrics metrics) {
    this.loop = loop;
    this.writer = writer;
    this.job = job;
    this.metrics = metrics;
  }

  void open(Call call, HttpServerResponse response) {
    if (response.closed()) {
      metrics.count(Outcome.DISCONNECTED);
      return;
    }
    String id = call.id();
    open.put(
        id,
        call.stream()
            ? new StreamExchange(call.answers(), call.usage(), response)
            : new PlainExchange(call.answers(), response));
    response.closeHandler(_ -> disconnect(id));
    writer.submit(id, call.record(), error -> loop.runOnContext(_ -> abandon(id, error)));
  }

  /** Callable from any thread. */
  boolean isOpen(String id) {
    return open.containsKey(id);
  }

  /** Callable from any thread. */
  int size() {
    return open.size();
  }

  /** Callable from any thread. Runs {@code done} once the replies have been passed on. */
  void deliver(List<Reply> replies, Runnable done) {
    loop.runOnContext(
        _ -> {
          try {
            replies.forEach(this::deliver);
          } finally {
            done.run();
          }
        });
  }

  private void deliver(Reply reply) {
    Exchange exchange = open.get(reply.id());
    if (exchange == null) {
      return;
    }
    try {
      if (reply.value() instanceof HttpError unreadable) {
        abandon(reply.id(), unreadable);
      } else if (exchange.accept(reply.value()) && open.remove(reply.id()) != null) {
        metrics.count(Outcome.ANSWERED);
      }
    } catch (ApiException fromJob) {
      fail(reply.id(), HttpError.of(fromJob));
    } catch (RuntimeException e) {
      abandon(reply.id(), HttpError.of(e));
    }
  }

  void abandonIfJobIsGone() {
    if (job.isGone()) {
      abandonAll(job.absence());
    }
  }

  void abandonAll(HttpError error) {
    List.copyOf(open.keySet()).forEach(id -> abandon(id, error));
  }

  /** Gives up on a request that the job may still be working on. */
  private void abandon(String id, HttpError error) {
    if (isOpen(id)) {
      writer.cancel(id);
      fail(id, error);
    }
  }

  private void fail(String id, HttpError error) {
    Exchange exchange = open.remove(id);
    if (exchange != null) {
      metrics.count(error.isClientsFault() ? Outcome.REFUSED : Outcome.FAILED);
      exchange.fail(error);
    }
  }

  private void disconnect(String id) {
    if (open.remove(id) != null) {
      metrics.count(Outcome.DISCONNECTED);
      writer.cancel(id);
    }
  }
}
