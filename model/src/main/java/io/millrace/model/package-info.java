/**
 * What a model is: a graph of ops and the weights it names. Nothing here executes anything, and
 * everything is immutable, so any thread may use it.
 */
package io.millrace.model;
