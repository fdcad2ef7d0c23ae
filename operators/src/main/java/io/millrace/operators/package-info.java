/**
 * A request's way through the job: admit, route, prefill, decode. Each operator runs on its Flink
 * task's thread and never blocks; engines and ports answer it through the task's mailbox.
 */
package io.millrace.operators;
