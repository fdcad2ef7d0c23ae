package io.millrace.bridge;

/** The two completion routes, and the words in which they differ. */
enum Endpoint {
  CHAT("messages", "chatcmpl-", "chat.completion", "chat.completion.chunk"),
  TEXT("prompt", "cmpl-", "text_completion", "text_completion");

  final String inputField;
  final String idPrefix;
  final String answerObject;
  final String chunkObject;

  Endpoint(String inputField, String idPrefix, String answerObject, String chunkObject) {
    this.inputField = inputField;
    this.idPrefix = idPrefix;
    this.answerObject = answerObject;
    this.chunkObject = chunkObject;
  }
}
