/**
 * What the engine asks of a device. A runner belongs to its engine's thread; KV memory and loaded
 * models may be used from any thread.
 */
package io.millrace.engine.backend;
