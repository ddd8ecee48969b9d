// Translates as the user types. A translation that is not of the present text is marked as stale.

import { PATIENCE_SECONDS, describeServer, translateText } from "./api.js";
import { acceptFiles } from "./files.js";
import { LanguagePickers, markLanguage } from "./languages.js";
import { loadFields, saveFields } from "./saved.js";
import { showWarnings } from "./warnings.js";

const RECONNECT_SECONDS = 3;

const element = id => document.getElementById(id);
const [sourceField, translationField, keyField] = ["source", "translation", "key"].map(element);
const pickers = new LanguagePickers(element("from"), element("to"), element("swap"));
const currentKey = () => keyField.value.trim();

let connection = "none"; // Then "opening", and "open" once the languages are known.
let pending = null; // The request under way.
let translated = null; // The fields that the shown translation was made from.

function fields() {
  const { source, target } = connection === "open" ? pickers.pair : loadFields();
  return { source, target, text: sourceField.value, key: currentKey() };
}

function isUnchangedSince(earlier, names = ["source", "target", "text"]) {
  const now = fields();
  return earlier !== null && names.every(name => earlier[name] === now[name]);
}

function showProblem(message) {
  element("problem").hidden = !message;
  element("problem-text").textContent = message;
}

function showState() {
  const isStale = translationField.value !== "" && !isUnchangedSince(translated);
  const length = sourceField.value.length;
  element("result").classList.toggle("stale", isStale);
  element("result").setAttribute("aria-busy", pending !== null);
  element("copy").disabled = isStale || translationField.value === "";
  element("clear").disabled = length === 0;
  element("count").textContent = length > 1 ? `${length.toLocaleString("en")} characters` : "";
  if (pending) element("status").textContent = "Translating…";
  else element("status").textContent = isStale ? "Out of date" : "";
}

function showTranslation({ text, warnings }, madeFrom) {
  translated = madeFrom;
  translationField.value = text;
  markLanguage(translationField, madeFrom.target);
  showWarnings(element("warnings"), warnings);
  keyField.removeAttribute("aria-invalid");
  showProblem("");
}

function showFailure(error) {
  showProblem(error.message);
  if (error.status === 403) {
    keyField.hidden = false;
    keyField.setAttribute("aria-invalid", true);
  }
}

// Gives up the request under way, if there is one, and asks for the present text.
async function translate() {
  pending?.controller.abort();
  pending = null;
  const asked = fields();
  markLanguage(sourceField, asked.source);
  if (!asked.text.trim()) {
    showTranslation({ text: "", warnings: [] }, asked);
    showState();
    return;
  }

  const request = (pending = { controller: new AbortController(), isOverdue: false });
  const { signal } = request.controller;
  // A long text can rightly take minutes, so the page warns and goes on waiting.
  const timer = setTimeout(() => {
    request.isOverdue = true;
    showProblem(`No answer after ${PATIENCE_SECONDS} seconds. The server is busy, or has stopped.`);
  }, 1000 * PATIENCE_SECONDS);
  showState();
  try {
    const answer = await translateText(asked.text, asked, signal);
    if (!signal.aborted) showTranslation(answer, asked);
  } catch (error) {
    if (!signal.aborted) showFailure(error);
  }
  clearTimeout(timer);
  if (signal.aborted) return;
  pending = null;
  if (isUnchangedSince(asked, ["text", "key"])) showState();
  else translate();
}

async function connect() {
  if (connection !== "none") return;
  connection = "opening";
  let server;
  try {
    server = await describeServer();
  } catch (error) {
    connection = "none";
    showProblem(`The languages could not be loaded. ${error.message}`);
    return;
  }
  pickers.offer(server.languages, loadFields());
  connection = "open";
  if (server.needsKey) keyField.hidden = false;
  if (server.formats.length) acceptFiles(server.formats, pickers, currentKey);
  showProblem("");
  refresh();
}

function refresh() {
  saveFields(fields());
  if (connection === "open") translate();
  else connect();
}

// One request runs at a time, and what is typed meanwhile goes into the next.
function onTyping() {
  if (pending && !pending.isOverdue && sourceField.value.trim()) {
    saveFields(fields());
    showState();
  } else {
    refresh();
  }
}

function onPicking() {
  const { source, target } = pickers.pair;
  // Whoever picks the target as the source most likely wants the way back.
  pickers.choose(source, source === target ? translated?.source : target);
  refresh();
}

function swap() {
  const { source, target } = pickers.pair;
  if (isUnchangedSince(translated)) sourceField.value = translationField.value;
  pickers.choose(target, source);
  refresh();
}

function clear() {
  sourceField.value = "";
  sourceField.focus();
  refresh();
}

async function copy() {
  try {
    await navigator.clipboard.writeText(translationField.value);
    element("status").textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from a page that came over plain HTTP from another machine.
    translationField.select();
    element("status").textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C to copy";
  }
}

sourceField.oninput = keyField.oninput = onTyping;
element("from").onchange = element("to").onchange = onPicking;
element("swap").onclick = swap;
element("clear").onclick = clear;
element("copy").onclick = copy;
element("retry").onclick = refresh;

const saved = loadFields();
sourceField.value ||= saved.text ?? ""; // The user may have begun to type while the script loaded.
keyField.value = saved.key ?? "";
keyField.hidden = !saved.key;
connect();
setInterval(connect, 1000 * RECONNECT_SECONDS);
