/**
 * Continuous batching over a paged KV pool. One thread owns an {@link io.millrace.engine.Engine};
 * others reach it through its command queue and hear from it through events.
 */
package io.millrace.engine;
