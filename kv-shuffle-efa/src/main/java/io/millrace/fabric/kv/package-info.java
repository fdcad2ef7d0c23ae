/**
 * Ports: small messages, and KV pages pulled by RMA. A port's endpoint thread runs it all, except
 * the copies to and from a GPU, which have threads of their own.
 */
package io.millrace.fabric.kv;
