package io.millrace.cli;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Writer;
import java.net.ConnectException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpConnectTimeoutException;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A small client for any OpenAI endpoint. It is thread-safe, and fails by CommandException. */
public final class OpenAiClient implements AutoCloseable {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Duration PATIENCE = Duration.ofSeconds(10);
  private static final int MAX_PLAIN_BYTES = 1 << 20;
  private static final String DATA = "data:";

  private final String url;
  private final HttpRequest.Builder template;
  private final HttpClient http;

  /** Takes the address with or without its {@code /v1}. */
  public OpenAiClient(String url, @Nullable String apiKey) {
    this.url = url.replaceFirst("(/v1)?/*$", "");
    try {
      template = HttpRequest.newBuilder(URI.create(this.url));
    } catch (IllegalArgumentException _) {
      throw new CommandException(
          "--url must look like http://127.0.0.1:8000, but is '%s'.".formatted(url));
    }
    try {
      if (apiKey != null) {
        template.header("Authorization", "Bearer " + apiKey);
      }
    } catch (IllegalArgumentException _) {
      throw new CommandException("--api-key has a character that an HTTP header cannot carry.");
    }
    http =
        HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .connectTimeout(PATIENCE)
            .build();
  }

  public String url() {
    return url;
  }

  /** The id of the first model that the server lists. */
  public String model() {
    try (InputStream body = open(request("/v1/models").timeout(PATIENCE))) {
      JsonNode id = parse(plainText(body)).at("/data/0/id");
      if (!id.isTextual()) {
        throw new CommandException(url + " lists no model at /v1/models. Check --url.");
      }
      return id.textValue();
    } catch (IOException e) {
      throw lost(e);
    }
  }

  /** Posts {@code body}, and hands over each chunk of the answer until the stream is complete. */
  public void stream(String path, JsonNode body, Consumer<JsonNode> onChunk) {
    HttpRequest.Builder post =
        request(path)
            .header("Content-Type", "application/json")
            .POST(HttpRequest.BodyPublishers.ofString(body.toString()));
    try (var lines =
        new BufferedReader(new InputStreamReader(open(post), StandardCharsets.UTF_8))) {
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        if (!line.startsWith(DATA)) {
          continue;
        }
        String data = line.substring(DATA.length()).strip();
        if (data.equals("[DONE]")) {
          // Reading to the end lets the next request reuse the connection.
          lines.transferTo(Writer.nullWriter());
          return;
        }
        onChunk.accept(chunk(data));
      }
      throw new CommandException("The stream from " + url + " ended before it was complete.");
    } catch (IOException e) {
      throw lost(e);
    }
  }

  @Override
  public void close() {
    http.shutdownNow();
  }

  private HttpRequest.Builder request(String path) {
    return template.copy().uri(URI.create(url + path));
  }

  private InputStream open(HttpRequest.Builder request) throws IOException {
    HttpResponse<InputStream> response;
    try {
      response = http.send(request.build(), HttpResponse.BodyHandlers.ofInputStream());
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
      throw new CommandException("Interrupted.");
    }
    if (response.statusCode() == 200) {
      return response.body();
    }
    try (InputStream body = response.body()) {
      throw new CommandException(
          "%s answered %d: %s".formatted(url, response.statusCode(), reason(plainText(body))));
    }
  }

  private JsonNode chunk(String data) {
    JsonNode chunk = parse(data);
    if (!chunk.isObject() || chunk.hasNonNull("error")) {
      throw new CommandException("The stream from %s failed: %s".formatted(url, reason(data)));
    }
    return chunk;
  }

  private CommandException lost(IOException failure) {
    if (failure instanceof ConnectException || failure instanceof HttpConnectTimeoutException) {
      return new CommandException(
          "No server answers at %s. Start one with 'millrace serve', or set --url.".formatted(url));
    }
    return new CommandException(
        "The connection to %s failed: %s".formatted(url, TerminalText.oneLine(failure.toString())));
  }

  private static String reason(String body) {
    return TerminalText.oneLine(parse(body).at("/error/message").asText(body));
  }

  private static String plainText(InputStream body) throws IOException {
    return new String(body.readNBytes(MAX_PLAIN_BYTES), StandardCharsets.UTF_8);
  }

  private static JsonNode parse(String text) {
    try {
      return JSON.readTree(text);
    } catch (JsonProcessingException _) {
      return MissingNode.getInstance();
    }
  }
}
