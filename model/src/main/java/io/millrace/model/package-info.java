/**
 * What a model is: a graph of ops and the weights it names, read from a folder or the hub. Nothing
 * here executes a graph, and everything public is immutable, so any thread may use it.
 */
package io.millrace.model;
