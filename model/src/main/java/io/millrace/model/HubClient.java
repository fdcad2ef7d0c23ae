package io.millrace.model;

import static java.net.HttpURLConnection.HTTP_FORBIDDEN;
import static java.net.HttpURLConnection.HTTP_NOT_FOUND;
import static java.net.HttpURLConnection.HTTP_OK;
import static java.net.HttpURLConnection.HTTP_PARTIAL;
import static java.net.HttpURLConnection.HTTP_UNAUTHORIZED;

import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** Asks the hub for one model's files by name. Mirrors often lack the API that lists them. */
record HubClient(HubSettings settings, String model) {
  private static final int CONNECT_MILLIS = 10_000;
  private static final int SILENCE_MILLIS = 60_000;
  private static final int MAX_REDIRECTS = 10;

  /**
   * What the hub says of a file.
   *
   * @param hash SHA-256 for a large file, and Git's SHA-1 for a small one
   */
  record RemoteFile(String name, String commit, String hash, long bytes) {}

  /** A file's bytes from {@code start} on. */
  record Body(InputStream bytes, long start) {}

  /** Empty if the revision has no such file. */
  Optional<RemoteFile> describe(String revision, String name) throws IOException {
    HttpURLConnection reply = request("HEAD", revision, name, 0);
    int status = reply.getResponseCode();
    String error = header(reply, "X-Error-Code");
    if (status == HTTP_NOT_FOUND && (error.isEmpty() || error.equals("EntryNotFound"))) {
      return Optional.empty();
    }
    if (status >= 400) {
      throw refusal(status, error);
    }
    String commit = revision.equals("main") ? header(reply, "X-Repo-Commit") : revision;
    String hash = header(reply, "X-Linked-Etag", "ETag").replaceAll("^W/|\"", "");
    String bytes = header(reply, "X-Linked-Size", "Content-Length");
    if (!Snapshot.isCommit(commit)
        || !hash.matches("[0-9a-f]{40}|[0-9a-f]{64}")
        || !bytes.matches("\\d{1,18}")) {
      throw new ModelException(
          "%s gave no commit, checksum and size for %s of %s; check that HF_ENDPOINT names a hub"
              .formatted(settings.endpoint(), name, model));
    }
    return Optional.of(new RemoteFile(name, commit, hash, Long.parseLong(bytes)));
  }

  /** The file from {@code start} on, or all of it if the server ignores ranges. */
  Body read(RemoteFile file, long start) throws IOException {
    HttpURLConnection reply = request("GET", file.commit(), file.name(), start);
    return switch (reply.getResponseCode()) {
      case HTTP_OK -> new Body(reply.getInputStream(), 0);
      case HTTP_PARTIAL -> new Body(reply.getInputStream(), start);
      default -> {
        reply.disconnect();
        throw new IOException("HTTP status " + reply.getResponseCode());
      }
    };
  }

  ModelException notFound() {
    return new ModelException(
        ("The model %s is not a folder here, and %s has no such model with a config.json;"
                + " check the name, or set HF_TOKEN if it is private")
            .formatted(model, settings.endpoint()));
  }

  private ModelException refusal(int status, String error) {
    if (error.equals("GatedRepo")) {
      return new ModelException(
          "The model %s is gated; accept its terms at %s/%s and set HF_TOKEN to your token"
              .formatted(model, settings.endpoint(), model));
    }
    return switch (status) {
      case HTTP_UNAUTHORIZED, HTTP_NOT_FOUND -> notFound();
      case HTTP_FORBIDDEN ->
          new ModelException(
              "%s refuses access to the model %s (HTTP 403); check the name and HF_TOKEN"
                  .formatted(settings.endpoint(), model));
      default ->
          new ModelException(
              "%s answered HTTP %d for the model %s; try again later"
                  .formatted(settings.endpoint(), status, model));
    };
  }

  /** Follows redirects itself, so that the token goes to the hub's own address alone. */
  private HttpURLConnection request(String method, String revision, String name, long start)
      throws IOException {
    URI hub = URI.create(String.join("/", settings.endpoint(), model, "resolve", revision, name));
    Optional<String> token = settings.token();
    URI address = hub;
    for (int hop = 0; hop <= MAX_REDIRECTS; hop++) {
      // Unlike HttpClient, this can time out in the middle of a body.
      HttpURLConnection reply = (HttpURLConnection) address.toURL().openConnection();
      reply.setRequestMethod(method);
      reply.setInstanceFollowRedirects(false);
      reply.setConnectTimeout(CONNECT_MILLIS);
      reply.setReadTimeout(SILENCE_MILLIS);
      reply.setRequestProperty("User-Agent", "millrace");
      reply.setRequestProperty("Accept-Encoding", "identity");
      if (start > 0) {
        reply.setRequestProperty("Range", "bytes=" + start + "-");
      }
      if (token.isPresent() && sameOrigin(hub, address)) {
        reply.setRequestProperty("Authorization", "Bearer " + token.get());
      }
      // The redirect to a large file's storage is what describes that file.
      boolean described = method.equals("HEAD") && !header(reply, "X-Linked-Size").isEmpty();
      if (reply.getResponseCode() / 100 != 3 || described) {
        return reply;
      }
      address = redirect(address, header(reply, "Location"));
      reply.disconnect();
    }
    throw new IOException("more than " + MAX_REDIRECTS + " redirects");
  }

  private static URI redirect(URI from, String location) throws IOException {
    try {
      URI to = from.resolve(location);
      if (!"https".equals(to.getScheme()) && !from.getScheme().equals(to.getScheme())) {
        throw new IOException("a redirect from " + from.getScheme() + " to " + to.getScheme());
      }
      return to;
    } catch (IllegalArgumentException e) {
      throw new IOException("a redirect to a malformed address", e);
    }
  }

  private static boolean sameOrigin(URI a, URI b) {
    return a.getScheme().equals(b.getScheme()) && a.getAuthority().equals(b.getAuthority());
  }

  /** The first of these headers that is present, or an empty string. */
  private static String header(HttpURLConnection reply, String... names) {
    return Stream.of(names)
        .map(reply::getHeaderField)
        .filter(Objects::nonNull)
        .findFirst()
        .orElse("");
  }
}
