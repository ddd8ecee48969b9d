// The server's routes. Addresses are relative, so that the page works under a proxy's prefix.

// How long an answer may take before the page says that something is wrong.
export const PATIENCE_SECONDS = 8;

// Its message is for the reader. Its status is undefined if the server did not answer.
export class ServerError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

async function request(address, options, read = response => response.json()) {
  let response;
  try {
    response = await fetch(address, options);
    if (response.ok) return await read(response);
  } catch {
    throw new ServerError("The server does not answer.");
  }
  // A proxy's error page is not JSON.
  const answer = await response.json().catch(() => null);
  const message = answer?.error ?? `The server answered with status ${response.status}.`;
  throw new ServerError(message, response.status);
}

async function requestWithKey(address, options, key) {
  try {
    return await request(address, { method: "POST", ...options });
  } catch (error) {
    if (error.status === 403) {
      error.message = key ? "This API key is wrong." : "This server needs an API key. Enter it above.";
    }
    throw error;
  }
}

export async function describeServer() {
  const options = { signal: AbortSignal.timeout(1000 * PATIENCE_SECONDS) };
  const [languages, settings] = await Promise.all([
    request("languages", options),
    // Text can be translated without the settings, so a proxy may hide them.
    request("frontend/settings", options).catch(error => {
      if (error.status === 404) return {};
      throw error;
    }),
  ]);
  return { languages, needsKey: Boolean(settings.keyRequired), formats: settings.supportedFilesFormat ?? [] };
}

export async function translateText(text, { source, target, key }, signal) {
  const headers = { "Content-Type": "application/json" };
  const body = JSON.stringify({ q: text, source, target, api_key: key });
  const answer = await requestWithKey("translate", { headers, body, signal }, key);
  return { text: answer.translatedText, warnings: answer.warnings ?? [] };
}

// The translation is fetched at once, since the server's copy expires.
export async function translateFile(file, { source, target, key }) {
  const body = new FormData();
  for (const [name, value] of Object.entries({ source, target, api_key: key, file })) body.append(name, value);
  const answer = await requestWithKey("translate_file", { body }, key);
  // Behind a proxy, the host that the server names may not be the one that the browser knows.
  const name = answer.translatedFileUrl.split("/").at(-1);
  const content = await request(`download_file/${name}`, {}, response => response.blob());
  return { content, warnings: answer.warnings ?? [] };
}
