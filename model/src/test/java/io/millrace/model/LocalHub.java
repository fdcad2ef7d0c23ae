package io.millrace.model;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.sun.net.httpserver.Headers;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/**
 * Serves a folder as the model {@code org/tiny}, the way the hub does: small files after a relative
 * redirect, and weights from a second server.
 */
final class LocalHub implements AutoCloseable {
  static final String MODEL = "org/tiny";
  static final String COMMIT = "c0".repeat(20);

  record Request(String method, String file, String range, String authorization) {}

  final List<Request> hubRequests = new CopyOnWriteArrayList<>();
  final List<Request> storageRequests = new CopyOnWriteArrayList<>();

  volatile String requiredToken;
  volatile int bytesPerReply = Integer.MAX_VALUE;
  volatile int repliesLeft = Integer.MAX_VALUE;
  volatile boolean honoursRanges = true;
  volatile boolean corrupts;
  volatile Runnable beforeWeights = () -> {};

  private final Path folder;
  private final HttpServer hub = start();
  private final HttpServer storage = start();

  LocalHub(Path folder) throws IOException {
    this.folder = folder;
    hub.createContext("/", this::resolve);
    storage.createContext("/", this::sendWeights);
  }

  String endpoint() {
    return address(hub);
  }

  @Override
  public void close() {
    hub.stop(0);
    storage.stop(0);
  }

  private void resolve(HttpExchange exchange) throws IOException {
    try (exchange) {
      Request request = record(exchange, hubRequests);
      String path = exchange.getRequestURI().getPath();
      Path file = folder.resolve(request.file());
      Headers headers = exchange.getResponseHeaders();
      if (!path.contains("/" + MODEL + "/resolve/")) {
        refuse(exchange, 401, "RepoNotFound");
      } else if (requiredToken != null
          && !("Bearer " + requiredToken).equals(request.authorization())) {
        refuse(exchange, 401, "GatedRepo");
      } else if (!Files.exists(file)) {
        refuse(exchange, 404, "EntryNotFound");
      } else if (request.file().endsWith(".safetensors")) {
        headers.set("X-Linked-Etag", hash("SHA-256", "", Files.readAllBytes(file)));
        headers.set("X-Linked-Size", "" + Files.size(file));
        headers.set("Location", address(storage) + "/" + request.file());
        exchange.sendResponseHeaders(302, -1);
      } else if (!path.startsWith("/cache/")) {
        headers.set("Location", "/cache" + path);
        exchange.sendResponseHeaders(307, -1);
      } else {
        sendSmall(exchange, Files.readAllBytes(file));
      }
    }
  }

  private static void sendSmall(HttpExchange exchange, byte[] bytes) throws IOException {
    Headers headers = exchange.getResponseHeaders();
    headers.set("X-Repo-Commit", COMMIT);
    headers.set("ETag", "W/" + hash("SHA-1", "blob " + bytes.length + "\0", bytes));
    if (exchange.getRequestMethod().equals("HEAD")) {
      headers.set("Content-Length", "" + bytes.length);
      exchange.sendResponseHeaders(200, -1);
    } else {
      exchange.sendResponseHeaders(200, bytes.length);
      exchange.getResponseBody().write(bytes);
    }
  }

  private synchronized void sendWeights(HttpExchange exchange) throws IOException {
    try (exchange) {
      Request request = record(exchange, storageRequests);
      beforeWeights.run();
      if (storageRequests.size() > repliesLeft) {
        exchange.sendResponseHeaders(503, -1);
        return;
      }
      byte[] bytes = Files.readAllBytes(folder.resolve(request.file()));
      if (corrupts) {
        bytes[bytes.length / 2]++;
      }
      boolean ranged = honoursRanges && request.range() != null;
      int start = ranged ? Integer.parseInt(request.range().replaceAll("\\D", "")) : 0;
      exchange.sendResponseHeaders(ranged ? 206 : 200, bytes.length - start);
      exchange.getResponseBody().write(bytes, start, Math.min(bytesPerReply, bytes.length - start));
      exchange.getResponseBody().flush();
    }
  }

  private static void refuse(HttpExchange exchange, int status, String code) throws IOException {
    exchange.getResponseHeaders().set("X-Error-Code", code);
    exchange.sendResponseHeaders(status, -1);
  }

  private static Request record(HttpExchange exchange, List<Request> log) {
    Request request =
        new Request(
            exchange.getRequestMethod(),
            exchange.getRequestURI().getPath().replaceFirst(".*/", ""),
            exchange.getRequestHeaders().getFirst("Range"),
            exchange.getRequestHeaders().getFirst("Authorization"));
    log.add(request);
    return request;
  }

  private static String hash(String algorithm, String prefix, byte[] bytes) throws IOException {
    try {
      MessageDigest digest = MessageDigest.getInstance(algorithm);
      digest.update(prefix.getBytes(US_ASCII));
      return '"' + HexFormat.of().formatHex(digest.digest(bytes)) + '"';
    } catch (NoSuchAlgorithmException e) {
      throw new IOException(e);
    }
  }

  private static HttpServer start() throws IOException {
    HttpServer server =
        HttpServer.create(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0), 0);
    server.start();
    return server;
  }

  private static String address(HttpServer server) {
    return "http://127.0.0.1:" + server.getAddress().getPort();
  }
}
