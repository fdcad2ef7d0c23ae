package io.millrace.operators;

import java.io.Serializable;
import java.time.Duration;

/**
 * How operators reach each other.
 *
 * @param deadline how long an operation may make no progress
 * @param lease how long prefill holds pages for a decode worker that has gone quiet
 */
public record FabricSettings(String provider, Duration deadline, Duration lease)
    implements Serializable {}
