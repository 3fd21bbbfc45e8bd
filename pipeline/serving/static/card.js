// One picture or video of the review page, with its caption's field.

import { byId, counted, element, fromTemplate, marked, showCertainty } from "./common.js";

/** What a person decided, or else what the model suggests. */
export const captionOf = (item) => item.saved?.caption ?? item.suggestion?.caption ?? "";

const STATUS = { accepted: "✓ Accepted", edited: "✓ Edited" };
let made = 0;

export class Card {
  item; // the server's latest
  shown; // the one that the field was filled from
  saving = 0; // decisions on their way to the server
  fault = "";
  twins = 0;

  constructor(item) {
    Object.assign(this, fromTemplate("item"), { name: item.name });
    this.root.ariaLabel = this.title.textContent = item.name;
    this.field.ariaLabel = `Caption of ${item.name}`;
    this.field.setAttribute("aria-describedby", (this.description.id = `description-${made++}`));
    this.field.oninput = () => this.draw();
    this.showMedia(item.video);
    this.fill(item);
  }

  get edited() {
    return this.field.value !== this.filled;
  }

  /** Take the server's news, but never change a suggestion that a person is reading or editing. */
  update(item = this.item) {
    this.item = item;
    const reading = this.root.contains(document.activeElement) && this.field.value;
    const decided = item.saved?.caption !== this.shown.saved?.caption;
    if (this.saving || this.edited || (reading && !decided)) this.draw();
    else this.fill(item);
  }

  fill(item = this.item) {
    this.item = this.shown = item;
    this.field.value = captionOf(item);
    this.filled = this.field.value; // as the browser has it, with its own line ends
    this.draw();
  }

  /** Keep the text in the field, as an edit of the server's latest. */
  keepText() {
    const { value } = this.field;
    this.fill();
    this.field.value = value;
  }

  choose(text) {
    this.field.focus();
    this.field.value = text;
    this.draw();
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
    const suggestion = this.shown.saved ? null : this.shown.suggestion;
    const doubts = suggestion?.doubts ?? [];
    this.root.classList.toggle("reviewed", Boolean(saved));
    this.field.lang = this.copy.lang = this.choices.lang = byId("list").dataset.lang ?? "";
    this.copy.replaceChildren(...marked(this.field.value, doubts));
    this.field.placeholder = item.error
      ? "Type a caption"
      : this.filled
        ? ""
        : "Waiting for the model…";
    this.error.textContent =
      this.fault || (item.error && !item.saved ? `Error: ${item.error}` : "");
    this.status.textContent = this.saving
      ? "Saving…"
      : edited
        ? "Not saved"
        : (STATUS[saved?.status] ?? "");
    this.status.className = saved ? "badge good" : "badge";
    this.twinsBadge.textContent =
      this.twins && !edited ? `Same as ${counted(this.twins, "other")}` : "";
    showCertainty(this.certainty, edited ? null : suggestion?.certainty);
    this.accept.textContent = edited ? "Save" : "Accept";
    this.accept.className = edited ? "primary" : "";
    this.accept.hidden = Boolean(saved);
    this.accept.disabled = !this.field.value.trim();
    this.reopen.hidden = !saved;
    this.drawChoices();
    const facts = Object.entries(item.facts);
    this.facts.replaceChildren(
      ...facts.map(([name, value]) =>
        element("div", {}, element("dt", {}, name), element("dd", { dir: "auto" }, value)),
      ),
    );
    this.description.textContent = [
      saved && saved.status,
      this.error.textContent,
      this.certainty.textContent,
      doubts.length && `Doubtful: ${doubts.join(", ")}`,
      ...facts.map((fact) => fact.join(": ")),
    ]
      .filter(Boolean)
      .join(". ");
  }

  drawChoices() {
    const texts = this.item.saved ? [] : this.alternatives();
    const newer = this.item.suggestion?.caption;
    const state = JSON.stringify([texts, newer]);
    if (state === this.drawnChoices) return; // new buttons would take the focus from the old ones
    this.drawnChoices = state;
    const button = (text) => {
      const label =
        text === newer ? [element("span", { className: "badge good" }, "New"), " "] : [];
      return element(
        "button",
        { onclick: () => this.choose(text) },
        ...label,
        element("bdi", {}, text),
      );
    };
    this.choices.replaceChildren(...texts.map(button));
  }

  showMedia(isVideo) {
    const address = (route, more) =>
      `${route}?${new URLSearchParams({ name: this.name, ...more })}`;
    const still = address("picture");
    if (isVideo) {
      const properties = { controls: true, preload: "none", poster: still, ariaLabel: this.name };
      const video = element("video", { ...properties, src: address("video") });
      video.onerror = () => {
        this.showMedia(false);
        this.title.append(" (this browser cannot play it)");
      };
      return this.media.replaceChildren(video);
    }
    const picture = element("img", { loading: "lazy", alt: `Enlarge ${this.name}`, src: still });
    picture.onerror = () =>
      this.media.replaceChildren(element("span", { className: "note" }, "No preview"));
    const onclick = () => {
      const zoom = byId("zoom");
      const large = element("img", { alt: this.name, src: address("picture", { large: true }) });
      zoom.querySelector("img").replaceWith(large);
      zoom.querySelector("p").textContent = this.field.value;
      zoom.showModal();
    };
    this.media.replaceChildren(element("button", { onclick }, picture));
  }
}
