package io.millrace.bridge;

import io.millrace.schemas.avro.Status;
import java.time.Duration;
import java.util.Optional;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Whether the job is there, judged by when its records arrive, so that no two clocks must agree.
 */
final class JobWatch {
  static final Duration FRESH = Duration.ofSeconds(5);

  /** Long enough that requests wait out a restart of the job. */
  static final Duration GONE = Duration.ofSeconds(60);

  private record Report(Status status, long arrival) {}

  private final LongSupplier nanoClock;
  private volatile @Nullable Report latest;
  private volatile long lastSignOfLife;

  JobWatch(LongSupplier nanoClock) {
    this.nanoClock = nanoClock;
  }

  void sawStatus(Status status) {
    sawReply();
    latest = new Report(status, nanoClock.getAsLong());
  }

  void sawReply() {
    lastSignOfLife = nanoClock.getAsLong();
  }

  Optional<Status> fresh() {
    return Optional.ofNullable(latest)
        .filter(report -> isWithin(FRESH, report.arrival()))
        .map(Report::status);
  }

  boolean isGone() {
    return latest == null || !isWithin(GONE, lastSignOfLife);
  }

  /** The last status of a job that is worth waiting for; otherwise throws a 503. */
  Status require() {
    Report report = latest;
    if (report == null || isGone()) {
      throw absence();
    }
    return report.status();
  }

  HttpError absence() {
    Report report = latest;
    return HttpError.unavailable(
        report == null
            ? "The job has not reported yet. It may still be loading the model."
            : "The job last reported %d s ago. It may be restarting."
                .formatted(Duration.ofNanos(nanoClock.getAsLong() - report.arrival()).toSeconds()));
  }

  private boolean isWithin(Duration span, long instant) {
    return nanoClock.getAsLong() - instant <= span.toNanos();
  }
}
