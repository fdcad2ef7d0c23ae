/**
 * Flink's shuffle over libfabric. Task threads hand their calls to the TaskManager's one endpoint
 * thread, which runs every channel.
 */
package io.millrace.fabric;
