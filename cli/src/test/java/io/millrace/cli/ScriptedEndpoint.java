package io.millrace.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Someone else's OpenAI server, on loopback, which answers as the test says. */
public final class ScriptedEndpoint implements AutoCloseable {
  public final List<JsonNode> requests = new CopyOnWriteArrayList<>();
  public volatile String authorization;
  private final HttpServer server;

  /** An answer that starts with a brace is sent as a 400, and any other as a stream. */
  public ScriptedEndpoint(Function<JsonNode, String> script) throws IOException {
    server = HttpServer.create(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0), 0);
    server.createContext("/v1/models", call -> reply(call, 200, "{\"data\":[{\"id\":\"tiny\"}]}"));
    server.createContext(
        "/v1/",
        call -> {
          JsonNode request = new ObjectMapper().readTree(call.getRequestBody());
          requests.add(request);
          authorization = call.getRequestHeaders().getFirst("Authorization");
          String answer = script.apply(request).replace('\'', '"');
          reply(call, answer.startsWith("{") ? 400 : 200, answer);
        });
    server.start();
  }

  public static String events(String... data) {
    return Stream.of(data)
        .map(each -> "data: " + each + "\n\n")
        .collect(Collectors.joining("", ": hello\n\n", ""));
  }

  public String url() {
    return "http://127.0.0.1:" + server.getAddress().getPort();
  }

  @Override
  public void close() {
    server.stop(0);
  }

  private static void reply(HttpExchange call, int status, String body) throws IOException {
    try (call) {
      call.sendResponseHeaders(status, 0);
      call.getResponseBody().write(body.getBytes(UTF_8));
    }
  }
}
