/**
 * Internal: ordered messages and reads between endpoints, each with a deadline. An endpoint's own
 * thread runs all of it, and other threads hand that thread tasks.
 */
package io.millrace.fabric.link;
