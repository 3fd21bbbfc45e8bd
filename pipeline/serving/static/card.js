// One picture or video of the review page, with its caption's field.

import { Cell } from "./cell.js";
import { byId, counted, element, fromTemplate, marked, note, player } from "./common.js";
import { flag, showCertainty } from "./common.js";

/** What a person decided, or else what the model suggests. */
export const captionOf = (item) => item.saved?.caption ?? item.suggestion?.caption ?? "";

/** Whether it was accepted with many others, and nobody has checked it. */
export const isUnchecked = (item) => item.saved?.status === "unchecked";

const valuesOf = (decision) => JSON.stringify(Object.entries(decision?.values ?? {}).sort());

export const sameDecision = (a, b) =>
  a?.caption === b?.caption && a?.status === b?.status && valuesOf(a) === valuesOf(b);

/** For all captions: their `lang` and `dir`, the most characters, and the predicted columns. */
export const rules = { language: {}, most: null, lists: [] };

const STATUS = { accepted: "✓ Accepted", edited: "✓ Edited", unchecked: "Unchecked" };
let made = 0;

const factRow = ([name, value]) =>
  element("div", {}, element("dt", {}, name), element("dd", { dir: "auto" }, value));

export class Card {
  item; // the server's latest
  shown; // the one that the field was filled from
  saving = 0; // decisions on their way to the server
  fault = "";
  twins = 0;
  distinct; // with twins, the likeliest alternative that no other file has

  constructor(item) {
    Object.assign(this, fromTemplate("item"), { name: item.name });
    this.root.ariaLabel = this.title.textContent = item.name;
    this.field.ariaLabel = `Caption of ${item.name}`;
    this.field.setAttribute("aria-describedby", (this.description.id = `description-${made++}`));
    this.field.oninput = () => this.draw();
    this.cells = rules.lists.map((list) => new Cell(list, () => this.draw()));
    this.columns.append(...this.cells.map((cell) => cell.root));
    this.fill(item);
    this.showMedia();
  }

  get edited() {
    return this.field.value !== this.filled || this.cells.some((cell) => cell.edited);
  }

  /** All that the fields hold. */
  get typed() {
    return JSON.stringify([this.field.value, ...this.cells.map((cell) => cell.text)]);
  }

  /** The row, as it would be saved. What the user's table gives stays that table's. */
  get values() {
    const own = this.cells.filter((x) => x.edited || (x.text && x.text !== x.filled.given));
    const entries = own.map((cell) => [cell.list.name, cell.text]);
    return { ...this.shown.saved?.values, ...Object.fromEntries(entries) };
  }

  /** The field's text, as it would be saved. */
  get caption() {
    return this.field.value.replace(/\s*\n\s*/g, " ").trim();
  }

  /** Take the server's news, but never change a suggestion that a person is reading or editing. */
  update(item = this.item) {
    this.item = item;
    const reading = this.root.contains(document.activeElement) && this.field.value;
    const decided = !sameDecision(item.saved, this.shown.saved);
    if (this.saving || this.edited || (reading && !decided)) this.draw();
    else this.fill(item);
  }

  fill(item = this.item) {
    this.item = this.shown = item;
    this.field.value = captionOf(item);
    this.filled = this.field.value; // as the browser has it, with its own line ends
    this.cells.forEach((cell, index) => cell.fill(item.row[index]));
    this.draw();
  }

  /** Keep the texts in the fields, as an edit of the server's latest. */
  keepText() {
    const fields = [this.field, ...this.cells.map((cell) => cell.input)];
    const texts = fields.map((field) => field.value);
    this.fill();
    fields.forEach((field, index) => (field.value = texts[index]));
  }

  choose(text) {
    this.field.focus();
    this.field.select();
    document.execCommand("insertText", false, text); // unlike a new value, this can be undone
  }

  /** Go `step` places through the caption and its alternatives. */
  cycle(step) {
    const texts = [this.filled, ...this.alternatives()];
    this.choose(texts.at((Math.max(texts.indexOf(this.field.value), 0) + step) % texts.length));
  }

  alternatives() {
    const { suggestion } = this.item;
    const texts = suggestion ? [suggestion.caption, ...suggestion.alternatives] : [];
    return texts.filter((text) => text !== this.filled);
  }

  draw() {
    const { item, edited } = this;
    const saved = !edited && !this.saving && item.saved;
    const checked = Boolean(saved) && !isUnchecked(item);
    const suggestion = this.shown.saved && !isUnchecked(this.shown) ? null : this.shown.suggestion;
    const doubts = suggestion?.doubtful_words ?? [];
    this.root.classList.toggle("reviewed", checked);
    for (const part of [this.field, this.copy, this.choices]) Object.assign(part, rules.language);
    this.copy.replaceChildren(...marked(this.field.value, doubts));
    const waiting = this.filled ? "" : "Waiting for the model…";
    this.field.placeholder = item.error ? "Type a caption" : waiting;
    this.error.textContent =
      this.fault || (item.error && !item.saved ? `Error: ${item.error}` : "");
    const excess = [...this.caption].length - (rules.most ?? Infinity);
    const stray = this.cells.find((cell) => cell.unknown && !cell.offered.length);
    this.hint.textContent =
      excess > 0 ? `${counted(excess, "character")} over the limit of ${rules.most}.` : "";
    if (stray) this.hint.textContent = `The list of ${stray.list.name} has no “${stray.unknown}”.`;
    for (const cell of this.cells) cell.draw();
    const status = edited ? "Not saved" : (STATUS[saved?.status] ?? "");
    this.status.textContent = this.saving ? "Saving…" : status;
    this.status.className = checked ? "badge good" : "badge";
    this.twinsBadge.textContent =
      this.twins && !edited ? `Same as ${counted(this.twins, "other")}` : "";
    showCertainty(this.certainty, edited ? null : (this.shown.saved ?? suggestion)?.certainty);
    this.accept.textContent = edited ? "Save" : "Accept";
    this.accept.className = edited ? "primary" : "";
    this.accept.hidden = checked;
    this.accept.disabled = !this.caption;
    this.reopen.hidden = !saved;
    this.drawChoices();
    const facts = Object.entries(item.facts);
    this.facts.replaceChildren(...facts.map(factRow));
    this.description.textContent = [
      saved && saved.status,
      this.error.textContent,
      this.hint.textContent,
      this.certainty.textContent,
      doubts.length && `Doubtful: ${doubts.join(", ")}`,
      ...facts.map((fact) => fact.join(": ")),
    ]
      .filter(Boolean)
      .join(". ");
  }

  drawChoices() {
    const texts = this.item.saved && !isUnchecked(this.item) ? [] : this.alternatives();
    const { caption: newer, new: novel = [] } = this.item.suggestion ?? {};
    const state = JSON.stringify([texts, newer, novel, this.distinct]);
    if (state === this.drawnChoices) return; // new buttons would take the focus from the old ones
    this.drawnChoices = state;
    const button = (text) => element("button", { onclick: () => this.choose(text) }, text);
    const buttons = texts.map(button);
    buttons[texts.indexOf(newer)]?.prepend(...flag("Updated"));
    buttons[texts.indexOf(this.distinct)]?.prepend(...flag("Distinct"));
    for (const text of novel) buttons[texts.indexOf(text)]?.prepend(...flag("New"));
    this.choices.replaceChildren(...buttons);
  }

  address(route, more) {
    return `${route}?${new URLSearchParams({ name: this.name, ...more })}`;
  }

  showMedia() {
    if (!this.item.video) return this.showStill();
    const properties = { loading: "lazy", preload: "metadata", ariaLabel: this.name };
    const sources = { poster: this.address("picture"), src: this.address("video") };
    const onerror = () => this.showStill(note("A still, as this browser cannot play the video."));
    this.media.replaceChildren(player({ ...properties, ...sources }, onerror));
  }

  showStill(reason = "") {
    const src = this.address("picture");
    const picture = element("img", { loading: "lazy", alt: `Enlarge ${this.name}`, src });
    picture.onerror = () => this.media.replaceChildren(note("No preview"));
    this.media.replaceChildren(element("button", { onclick: () => this.zoom() }, picture), reason);
  }

  /** Loading nothing also frees the player, of which a browser has only so many. */
  stopVideo() {
    const video = this.media.querySelector("video");
    if (video) Object.assign(video, { preload: "none" }).load();
  }

  zoom() {
    const dialog = byId("zoom");
    const src = this.address("picture", { large: true });
    dialog.querySelector("img").replaceWith(element("img", { alt: this.name, src }));
    Object.assign(dialog.querySelector("p"), rules.language, { textContent: this.caption });
    dialog.showModal();
  }
}
