package io.millrace.bridge;

import io.millrace.schemas.ApiException;
import io.millrace.schemas.avro.Delta;
import io.millrace.schemas.avro.Result;

/**
 * An HTTP response that waits for the job. Nothing is sent before the first reply, so that the
 * job's own errors get their status codes.
 */
sealed interface Exchange permits PlainExchange, StreamExchange {
  /**
   * Passes on a {@link Delta} or a {@link Result}.
   *
   * @return whether the response is now complete
   * @throws ApiException if the job has ended the request with an error
   * @throws HttpError if the exchange cannot go on, though the job may
   */
  boolean accept(Object reply);

  /** Ends the response with an error. */
  void fail(HttpError error);
}
