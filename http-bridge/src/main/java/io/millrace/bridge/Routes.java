package io.millrace.bridge;

import io.millrace.schemas.ApiException;
import io.millrace.schemas.Encoding;
import io.millrace.schemas.Json;
import io.vertx.core.Context;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** Sends each HTTP request where it belongs. */
final class Routes {
  private static final String MODEL = "/v1/models/";
  private static final String BEARER = "Bearer ";

  private final Context loop;
  private final @Nullable String apiKey;
  private final JobWatch job;
  private final Exchanges exchanges;
  private final BridgeMetrics metrics;
  private final ModelCards models = new ModelCards(Instant.now().getEpochSecond());

  Routes(
      Context loop,
      @Nullable String apiKey,
      JobWatch job,
      Exchanges exchanges,
      BridgeMetrics metrics) {
    this.loop = loop;
    this.apiKey = apiKey;
    this.job = job;
    this.exchanges = exchanges;
    this.metrics = metrics;
  }

  void handle(HttpServerRequest request) {
    try {
      route(request, request.path());
    } catch (RuntimeException e) {
      HttpError.of(e).sendTo(request.response());
    }
  }

  void handleMalformed(HttpServerRequest request) {
    String cause =
        ApiException.excerpt(String.valueOf(request.decoderResult().cause().getMessage()));
    HttpError.client(400, "invalid_http", "The request is not valid HTTP: " + cause)
        .sendTo(request.response().putHeader("Connection", "close"));
    request.connection().close();
  }

  private void route(HttpServerRequest request, String path) {
    if (path.startsWith("/v1/")) {
      authorize(request);
    }
    switch (path) {
      case "/v1/chat/completions" -> complete(only(HttpMethod.POST, request), Endpoint.CHAT);
      case "/v1/completions" -> complete(only(HttpMethod.POST, request), Endpoint.TEXT);
      case "/v1/models" ->
          sendJson(only(HttpMethod.GET, request), Json.write(models.list(job.require())));
      case "/health" ->
          sendJson(
              only(HttpMethod.GET, request),
              Encoding.JSON.encode(job.fresh().orElseThrow(job::absence)));
      case "/metrics" -> sendMetrics(only(HttpMethod.GET, request).response());
      case String _ when path.startsWith(MODEL) ->
          sendJson(
              only(HttpMethod.GET, request),
              Json.write(models.find(path.substring(MODEL.length()), job.require())));
      default ->
          throw HttpError.client(
              404,
              "unknown_url",
              ("There is nothing at %s. The routes are /v1/chat/completions, /v1/completions,"
                      + " /v1/models, /health and /metrics.")
                  .formatted(ApiException.excerpt(path)));
    }
  }

  private void complete(HttpServerRequest request, Endpoint endpoint) {
    RequestBody.read(request)
        .compose(
            body -> {
              String model = job.require().getModel();
              return loop.executeBlocking(
                  () -> Call.parse(endpoint, model, body.getBytes()), false);
            })
        .onSuccess(call -> exchanges.open(call, request.response()))
        .onFailure(
            failure -> {
              metrics.count(Outcome.REFUSED);
              HttpError.of(failure).sendTo(request.response());
            });
  }

  private void sendMetrics(HttpServerResponse response) {
    loop.executeBlocking(() -> metrics.text(exchanges.size()), false)
        .onSuccess(
            text ->
                response
                    .putHeader("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
                    .end(text))
        .onFailure(failure -> HttpError.of(failure).sendTo(response));
  }

  private void authorize(HttpServerRequest request) {
    if (apiKey == null) {
      return;
    }
    String header = request.getHeader("Authorization");
    boolean bearer = header != null && header.regionMatches(true, 0, BEARER, 0, BEARER.length());
    String token = bearer ? header.substring(BEARER.length()).strip() : "";
    // Headers are decoded as Latin-1, so this recovers the bytes that were sent.
    byte[] sent = token.getBytes(StandardCharsets.ISO_8859_1);
    if (!MessageDigest.isEqual(sent, apiKey.getBytes(StandardCharsets.UTF_8))) {
      request.response().putHeader("WWW-Authenticate", "Bearer");
      throw HttpError.client(
          401,
          "invalid_api_key",
          "The API key is missing or wrong. Send it in the header 'Authorization: Bearer KEY'.");
    }
  }

  private static HttpServerRequest only(HttpMethod method, HttpServerRequest request) {
    HttpMethod asked = request.method().equals(HttpMethod.HEAD) ? HttpMethod.GET : request.method();
    if (!asked.equals(method)) {
      request.response().putHeader("Allow", method.name());
      throw HttpError.client(
          405,
          "method_not_allowed",
          "This route takes %s, not %s.".formatted(method, ApiException.excerpt(request.method())));
    }
    return request;
  }

  private static void sendJson(HttpServerRequest request, byte[] json) {
    request.response().putHeader("Content-Type", "application/json").end(Buffer.buffer(json));
  }
}
