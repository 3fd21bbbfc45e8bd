// The page of `serve`. It keeps the files itself and posts them again for each new request,
// so the server stores nothing, and may be restarted at any time.

import { Offline, announce, ask, byId, counted, element, fromTemplate } from "./common.js";
import { flag, languageName, marked, note, percent, player } from "./common.js";
import { showCertainty, writtenIn } from "./common.js";

const MOST_FILES = 50;
const ALTERNATIVES = 3;

let model; // its languages and facts, and the limit of an upload
let cards = [];
let round = new AbortController();
const words = {}; // for each language, those that a caption must have and never has
const language = () => byId("languages").querySelector(":checked").value;
const { must, never } = byId("steering").elements;

function take(files) {
  if (!files.length) return;
  const tooMany =
    `That is ${files.length} files. This page takes ${MOST_FILES} at once; ` +
    "the command “multicap review” takes a whole folder.";
  byId("fault").textContent = files.length > MOST_FILES ? tooMany : "";
  if (files.length > MOST_FILES) return byId("fault").scrollIntoView({ block: "center" });
  for (const card of cards) URL.revokeObjectURL(card.address);
  cards = [...files].map(makeCard);
  byId("results").replaceChildren(...cards.map((card) => card.root));
  captionAll();
}

function makeCard(file) {
  const card = { ...fromTemplate("result"), file };
  card.name.textContent = card.root.ariaLabel = file.name;
  card.retry.onclick = () => {
    byId("files").focus(); // as the button is about to go
    captionAll();
  };
  card.copy.hidden = !navigator.clipboard;
  card.copy.onclick = async () => {
    await navigator.clipboard.writeText(card.caption.textContent);
    announce((card.copy.textContent = "Copied"));
  };
  const src = (card.address = URL.createObjectURL(file));
  const onerror = () => showPreview(card);
  // Not the other way round, as a system may know no type for .MOV.
  const media = file.type.startsWith("image/")
    ? element("img", { alt: file.name, src, onerror })
    : player({ ariaLabel: file.name, src }, onerror);
  card.media.append(media);
  return card;
}

/** For a format that the server reads and this browser does not, such as HEIC or AVI. */
async function showPreview(card) {
  card.media.replaceChildren(note("No preview"));
  card.preview = null;
  card.preview = await upload("preview", card.file)
    .then((answer) => answer.blob())
    .catch((error) => error);
  if (card.preview instanceof Error || !card.root.isConnected) return;
  URL.revokeObjectURL(card.address);
  card.address = URL.createObjectURL(card.preview);
  const reason = note("A still, as this browser cannot show the file.");
  card.media.replaceChildren(element("img", { src: card.address, alt: card.file.name }), reason);
}

async function upload(address, file, body = new FormData(), signal = null) {
  if (file.size > model.megabytes * 1024 ** 2) {
    throw new Error(`The file is past the limit of ${model.megabytes} MB.`);
  }
  // Or else fetch would fail just as it does without a server.
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new Error("It is a folder, or it has changed since. Drop the file again.");
    });
  body.set("file", file);
  return ask(address, { method: "POST", body, signal });
}

function options() {
  const body = new FormData(byId("steering"));
  const facts = [...byId("facts").querySelectorAll("input")].map((f) => [f.dataset.fact, f.value]);
  body.set("facts", JSON.stringify(Object.fromEntries(facts)));
  body.set("lang", language());
  body.set("alternatives", ALTERNATIVES);
  return body;
}

/** Beside the panel's name, so that nothing is in force unseen when it is closed. */
function showInForce() {
  const filled = [...byId("steering").querySelectorAll("input")].filter((input) => input.value);
  const texts = filled.map((input) => `${input.labels[0].textContent.trim()}: ${input.value}`);
  byId("in-force").replaceChildren(...texts.map((text) => element("b", {}, text)));
}

async function captionAll() {
  if (!cards.length) return;
  round.abort();
  const { signal } = (round = new AbortController());
  for (const card of cards) show(card, "busy");
  cards[0].busy.scrollIntoView({ block: "nearest" });
  announce(`Captioning ${counted(cards.length, "file")}.`);
  const spoken = [];
  const body = options();
  for (const card of cards) {
    const result = await upload("caption", card.file, body, signal)
      .then((answer) => answer.json())
      .catch((error) => error);
    if (signal.aborted) return;
    if (card.preview instanceof Offline) showPreview(card);
    const text = result instanceof Error ? showError(card, result) : showCaption(card, result);
    if (card === cards[0]) text.scrollIntoView({ block: "nearest" });
    spoken.push(`${card.file.name}: ${text.textContent}`);
  }
  announce(spoken.join(" "));
}

function show(card, state) {
  for (const part of ["busy", "error", "answer"]) card[part].hidden = part !== state;
  card.details.hidden = card.answer.hidden;
  card.offline.hidden = true;
}

function showError(card, error) {
  show(card, "error");
  card.offline.hidden = !(error instanceof Offline);
  const advice = error instanceof Offline ? " Start it, and try again." : "";
  card.error.textContent = `Error: ${error.message}${advice}`;
  return card.error;
}

/** The predicted columns and the keywords, each value with its certainty. */
function rowOf({ columns, keywords }) {
  const told = ({ value, certainty }) => `${value} (${Math.floor(percent(certainty))}%)`;
  const cells = Object.entries(columns).map(([name, own]) => [name, own.value && told(own)]);
  cells.push(["Keywords", keywords.map(told).join("; ")]);
  const pair = ([name, text]) =>
    element("div", {}, element("dt", {}, name), element("dd", { dir: "auto" }, text));
  return cells.filter(([, text]) => text).map(pair);
}

function showCaption(card, result) {
  show(card, "answer");
  const { lang, confidence, doubtful_words: doubts } = result;
  const flagged = (text) => (result.new.includes(text) ? [...flag("New"), text] : [text]);
  const items = (texts) => texts.map((text) => element("li", writtenIn(lang), ...flagged(text)));
  const fill = (part, children) => {
    part.replaceChildren(...children);
    part.closest("dl > div").hidden = !part.textContent;
  };
  for (const part of [card.caption, card.doubts]) Object.assign(part, writtenIn(lang));
  card.caption.replaceChildren(...marked(result.caption, doubts));
  card.copy.textContent = "Copy";
  showCertainty(card.certainty, result.certainty);
  card.row.replaceChildren(...rowOf(result));
  card.row.hidden = !card.row.children.length;
  const unlike = confidence !== null && confidence < 0.5;
  card.warning.textContent = unlike ? "The training text has little like this picture." : "";
  card.meaning.hidden = confidence === null;
  fill(card.doubts, [doubts.join(", ")]);
  fill(card.alternatives, items(result.alternatives));
  fill(card.concepts, [result.concepts.join(", ")]);
  fill(card.confidence, confidence === null ? [] : [`${confidence.toFixed(2)} of 1`]);
  fill(card.nearest, items(result.nearest));
  return card.caption;
}

function showModel() {
  byId("limit").textContent = `Up to ${model.megabytes} MB each`;
  for (const [index, value] of model.languages.entries()) {
    const [english, own] = [languageName(value), languageName(value, value)];
    const radio = element("input", { type: "radio", name: "lang", value, checked: !index });
    const native = own === english ? [] : [" · ", element("bdi", { lang: value }, own)];
    byId("languages").append(element("label", {}, radio, english, ...native));
  }
  for (const name of model.facts) {
    const input = element("input", { dir: "auto" });
    input.dataset.fact = name;
    byId("facts").append(element("label", { className: "field" }, name, input));
    byId("facts").hidden = false;
  }
}

const ready = ask("model")
  .then(async (answer) => {
    model = await answer.json();
    showModel();
  })
  .catch((error) => {
    byId("fault").textContent = `${error.message} Reload the page.`;
    return new Promise(() => {});
  });

/** The list is copied at once, as the browser empties it after the event. */
function receive([...files]) {
  ready.then(() => take(files));
}

byId("files").onchange = ({ target }) => {
  receive(target.files);
  target.value = ""; // so that the same file can be chosen again
};
byId("languages").onchange = () => {
  [must.value, never.value] = words[language()] ?? ["", ""];
  showInForce();
  captionAll();
};
byId("steering").oninput = () => {
  words[language()] = [must.value, never.value];
  showInForce();
};
byId("steering").onsubmit = (event) => {
  event.preventDefault();
  captionAll();
};
document.onpaste = (event) => receive(event.clipboardData.files);
document.ondragover = (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
};
document.ondragleave = () => document.body.classList.remove("dragging");
document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  receive(event.dataTransfer.files);
};
