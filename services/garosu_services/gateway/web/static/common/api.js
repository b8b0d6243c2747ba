// Calls to the server, and the token that goes with them.

const LINES = "application/x-ndjson";

export class ApiError extends Error {
  constructor(failure, status) {
    super(failure.error);
    this.status = status;
  }
}

export class Api {
  /** A link may carry the token after "#token=", which browsers send to no server. */
  constructor(tokenKey) {
    this.tokenKey = tokenKey;
    const linked = new URLSearchParams(location.hash.slice(1)).get("token");
    if (linked) {
      this.token = linked;
      history.replaceState(null, "", location.pathname);
    }
  }

  get token() {
    return sessionStorage.getItem(this.tokenKey) ?? "";
  }

  set token(token) {
    // A header can hold nothing else, and no token has anything else.
    sessionStorage.setItem(this.tokenKey, token.replace(/[^\x20-\x7e]/g, "?").trim());
  }

  /** `onSent` follows the upload, and `onWorked` the server's work. Each is told how much is done, of what. */
  call(method, path, { query, json, form, blob, onSent, onWorked } = {}) {
    // fetch cannot follow an upload.
    const request = new XMLHttpRequest();
    request.open(method, query ? `${path}?${new URLSearchParams(given(query))}` : path);
    if (this.token) request.setRequestHeader("Authorization", `Bearer ${this.token}`);
    if (json) request.setRequestHeader("Content-Type", "application/json");
    if (blob) request.responseType = "blob";
    if (onSent) request.upload.onprogress = (event) => onSent(event.loaded, event.total);
    if (onWorked) {
      request.setRequestHeader("Accept", LINES);
      request.onprogress = () => {
        const line = lastLine(request.responseText);
        if (line && "done" in line) onWorked(line.done, line.total);
      };
    }
    return new Promise((resolve, reject) => {
      request.onload = () => resolve(resultOf(request));
      request.onerror = () => reject(new ApiError({ error: "The server cannot be reached." }, 0));
      request.send(form ? formOf(form) : json && JSON.stringify(json));
    });
  }
}

async function resultOf(request) {
  const { status, response } = request;
  if (status === 200 && response instanceof Blob) return response;
  const body = response instanceof Blob ? await response.text() : response;
  const type = request.getResponseHeader("Content-Type") ?? "";
  if (!type.includes("json")) throw new ApiError({ error: `The server answered ${status}.` }, status);
  if (status !== 200) throw new ApiError(JSON.parse(body), status);
  if (type !== LINES) return JSON.parse(body);
  const last = lastLine(body) ?? {};
  if ("result" in last) return last.result;
  throw new ApiError({ error: last.error ?? "The server stopped before it had finished." }, status);
}

function lastLine(lines) {
  const end = lines.lastIndexOf("\n");
  return end > 0 ? JSON.parse(lines.slice(lines.lastIndexOf("\n", end - 1) + 1, end)) : null;
}

const given = (fields) => Object.entries(fields).filter(([, value]) => (value ?? "") !== "");

function formOf(fields) {
  const form = new FormData();
  for (const [name, values] of given(fields)) [values].flat().forEach((value) => form.append(name, value));
  return form;
}

/** Refuses here what the server would cut off, which a browser reports only as a lost connection. */
export function checkSize(files, maxBytes) {
  const bytes = files.reduce((sum, file) => sum + file.size, 0);
  const inMegabytes = (count) => `${(count / 1e6).toLocaleString("en", { maximumFractionDigits: 1 })} MB`;
  if (bytes > maxBytes) {
    throw new Error(`${files[0].name}: has ${inMegabytes(bytes)}; the limit is ${inMegabytes(maxBytes)}`);
  }
}
