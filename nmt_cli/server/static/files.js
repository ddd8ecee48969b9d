// Files that are dropped or chosen. Each gets a row, which ends in a download or in the reason why not.

import { translateFile } from "./api.js";
import { showWarnings } from "./warnings.js";

const element = id => document.getElementById(id);

// `currentKey` is asked at each attempt, so that a retry uses a corrected key.
export function acceptFiles(formats, pickers, currentKey) {
  const chooser = element("chooser");
  const add = files => {
    for (const file of files) addRow(file, formats, pickers, currentKey);
  };
  element("files").hidden = false;
  element("formats").textContent = formats.join(" ");
  element("choose").onclick = () => chooser.click();
  chooser.accept = formats.join(",");
  chooser.onchange = () => {
    add(chooser.files);
    chooser.value = ""; // Otherwise the same file could not be chosen again.
  };

  // Dragged text is left to the browser, which puts it into the field.
  const holdsFiles = event => event.dataTransfer.types.includes("Files");
  document.ondragover = event => {
    if (!holdsFiles(event)) return;
    event.preventDefault();
    document.body.classList.add("dragging");
  };
  document.ondragleave = () => document.body.classList.remove("dragging");
  document.ondrop = event => {
    if (!holdsFiles(event)) return;
    event.preventDefault();
    document.body.classList.remove("dragging");
    add(event.dataTransfer.files);
  };
}

function addRow(file, formats, pickers, currentKey) {
  const row = element("file-row").content.firstElementChild.cloneNode(true);
  const [state, link, retry] = [".state", "a", "button"].map(selector => row.querySelector(selector));
  const { source, target } = pickers.pair;
  row.querySelector(".name").textContent = file.name;
  row.querySelector(".pair").textContent = `${pickers.nameOf(source)} → ${pickers.nameOf(target)}`;
  element("file-list").prepend(row);

  function show(message, hasFailed) {
    state.textContent = message;
    row.classList.toggle("failed", hasFailed);
  }

  async function translate() {
    retry.hidden = true;
    show("Translating…", false);
    try {
      const { content, warnings } = await translateFile(file, { source, target, key: currentKey() });
      link.href = URL.createObjectURL(content);
      link.download = file.name.replace(/\.[^.]*$/, extension => `.${target}${extension}`);
      link.hidden = false;
      show("", false);
      showWarnings(row.querySelector(".warnings"), warnings);
    } catch (error) {
      show(error.message, true);
      retry.hidden = false;
    }
  }

  retry.onclick = translate;
  if (formats.some(extension => file.name.toLowerCase().endsWith(extension))) translate();
  else show(`This kind of file is not translated. Use one of: ${formats.join(" ")}`, true);
  row.scrollIntoView({ block: "nearest" });
}
