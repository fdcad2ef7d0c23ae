package io.millrace.bridge;

import io.millrace.schemas.RequestRules;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerRequest;

/** Collects a body up to the size limit. Past it, the rest is dropped as it arrives. */
final class RequestBody {
  private RequestBody() {}

  static Future<Buffer> read(HttpServerRequest request) {
    String declared = request.getHeader("Content-Length");
    if (declared != null && Long.parseLong(declared) > RequestRules.MAX_REQUEST_BYTES) {
      return Future.failedFuture(tooLarge());
    }
    Promise<Buffer> whole = Promise.promise();
    Buffer body = Buffer.buffer();
    request.handler(
        piece -> {
          if (body.length() + piece.length() <= RequestRules.MAX_REQUEST_BYTES) {
            body.appendBuffer(piece);
          } else {
            request.handler(null).endHandler(null);
            whole.tryFail(tooLarge());
          }
        });
    request.endHandler(_ -> whole.tryComplete(body));
    request.exceptionHandler(
        _ -> whole.tryFail(HttpError.client(400, "invalid_http", "The body was cut short.")));
    return whole.future();
  }

  static HttpError tooLarge() {
    return HttpError.client(
        413,
        "request_too_large",
        "The request is over the limit of %d bytes.".formatted(RequestRules.MAX_REQUEST_BYTES));
  }
}
