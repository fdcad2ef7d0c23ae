package io.millrace.model;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;

/** The environment variables that Millrace shares with {@code huggingface_hub}. */
record HubSettings(
    String endpoint, Path home, Path cache, Optional<String> given, boolean offline) {
  static HubSettings from(Map<String, String> environment) {
    String user = get(environment, "HOME").orElseGet(() -> System.getProperty("user.home"));
    String caches = get(environment, "XDG_CACHE_HOME").orElse(user + "/.cache");
    Path home = path(get(environment, "HF_HOME").orElse(caches + "/huggingface"), user);
    String endpoint = get(environment, "HF_ENDPOINT").orElse("https://huggingface.co");
    if (!endpoint.matches("https?://[\\w.:\\[\\]-]+(/[\\w./~%-]*)?")) {
      throw new ModelException(
          "HF_ENDPOINT is '" + endpoint + "'; expected an http:// or https:// address");
    }
    return new HubSettings(
        endpoint.replaceFirst("/+$", ""),
        home,
        path(get(environment, "HF_HUB_CACHE").orElse(home + "/hub"), user),
        get(environment, "HF_TOKEN"),
        get(environment, "HF_HUB_OFFLINE").orElse("").matches("(?i)1|on|yes|true"));
  }

  /** {@code HF_TOKEN}, or else the token that {@code hf auth login} saved. */
  Optional<String> token() throws IOException {
    Path saved = home.resolve("token");
    Optional<String> token =
        given.isEmpty() && Files.exists(saved)
            ? Optional.of(Files.readString(saved).strip()).filter(text -> !text.isEmpty())
            : given;
    if (token.isPresent() && !token.get().matches("\\p{Graph}+")) {
      throw new ModelException("The hub token has spaces or odd characters; set HF_TOKEN again");
    }
    return token;
  }

  /** Leaves the token out. */
  @Override
  public String toString() {
    return endpoint + " cached in " + cache;
  }

  private static Optional<String> get(Map<String, String> environment, String name) {
    return Optional.ofNullable(environment.get(name)).map(String::strip).filter(v -> !v.isEmpty());
  }

  private static Path path(String text, String user) {
    return Path.of(text.startsWith("~/") ? user + text.substring(1) : text).toAbsolutePath();
  }
}
