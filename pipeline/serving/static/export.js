// The review page's Export dialog.

import { byId, element, percent, post } from "./common.js";
import { items, unsaved } from "./list.js";

const dialog = byId("export");
const form = dialog.querySelector("form");
const result = byId("export-result");
let catchUp;

export function setUpExport({ named, table, columns, column, level }, waitForCaptions) {
  catchUp = waitForCaptions;
  form.reviewed_only.checked = level === null;
  const needs = `A caption that nobody has checked needs a certainty of ${percent(level)}%.`;
  byId("export-level").textContent = level === null ? "" : needs;
  byId("export-named").hidden = !named;
  byId("export-named").querySelector(".note").textContent = `Writes ${named}.`;
  byId("export-fill").hidden = !columns.length;
  byId("export-fill").querySelector("b").textContent = table;
  const options = columns.map((name) => new Option(name, name, false, name === column));
  form.column.replaceChildren(new Option("Choose a column", ""), ...options);
  form.format.value = named ? "named" : columns.length ? "fill" : "csv";
  byId("open-export").disabled = false;
  showOptions();
}

function showOptions() {
  byId("export-column").hidden = form.column.disabled = form.format.value !== "fill";
  byId("export-overwrite").hidden = form.format.value === "csv";
  say("");
}

function say(text, className = "") {
  Object.assign(result, { textContent: text, className });
}

function showUnsaved() {
  const names = new Intl.ListFormat("en").format(unsaved().map((card) => card.name));
  byId("export-unsaved").textContent = names && `Not saved, so left out: your changes to ${names}.`;
}

function download({ name, base64 }) {
  const bytes = Uint8Array.from(atob(base64), (char) => char.charCodeAt(0));
  element("a", { href: URL.createObjectURL(new Blob([bytes])), download: name }).click();
}

byId("open-export").onclick = () => {
  say("");
  showUnsaved();
  dialog.showModal();
};
byId("close-export").onclick = () => dialog.close();
form.onchange = showOptions;
form.onsubmit = async (event) => {
  event.preventDefault();
  say("Writing…", "busy");
  try {
    const choices = { reviewed_only: false, ...Object.fromEntries(new FormData(form)) };
    if (!(await catchUp(choices.reviewed_only ? [] : [...items.values()], result))) return;
    say("Writing…", "busy");
    showUnsaved();
    const { message, file, written } = await post("export", choices);
    if (file) download(file);
    say(message, written ? "" : "warning");
  } catch (error) {
    say(`Error: ${error.message}`, "error");
  }
};
