package io.millrace.bridge;

import io.millrace.schemas.ApiException;
import io.millrace.schemas.Json;
import io.millrace.schemas.avro.Result;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerResponse;

/** Answers in one piece, from the request's result. */
record PlainExchange(Answers answers, HttpServerResponse response) implements Exchange {
  @Override
  public boolean accept(Object reply) {
    if (!(reply instanceof Result result)) {
      return false;
    }
    if (result.getError() != null) {
      throw new ApiException(result.getError());
    }
    response
        .putHeader("Content-Type", "application/json")
        .end(Buffer.buffer(Json.write(answers.whole(result))));
    return true;
  }

  @Override
  public void fail(HttpError error) {
    error.sendTo(response);
  }
}
