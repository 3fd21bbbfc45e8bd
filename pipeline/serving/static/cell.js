// One predicted column of a card: a field whose value is chosen from the model's list.

import { DOUBT, element, fold, fromTemplate, percent } from "./common.js";

const SHOWN = 8; // matches
let made = 0;

/** A column as the server sends it, prepared for searching. */
export function listOf([name, values, several]) {
  return { name, several, known: new Set(values), folded: values.map((x) => [x, fold(x)]) };
}

/** The whole value first, then those with a word that starts so. Ties go to the commoner. */
function matches({ folded }, typed) {
  const words = fold(typed).split(/\s+/);
  const startsWord = (text) => text.split(/[^\p{L}\p{N}]/u).some((x) => x.startsWith(words[0]));
  const rank = (text) => (text === fold(typed) ? 0 : startsWord(text) ? 1 : 2);
  const found = folded.filter(([, text]) => words.every((word) => text.includes(word)));
  const ranked = found.map(([value, text]) => [value, rank(text)]).sort((a, b) => a[1] - b[1]);
  return ranked.map(([value]) => value);
}

export class Cell {
  offered = []; // while the list is open
  active = 0;

  constructor(list, onchange) {
    Object.assign(this, fromTemplate("cell"), { list, onchange });
    const { input, options } = this;
    this.root.classList.toggle("several", list.several);
    this.label.textContent = options.ariaLabel = list.name;
    this.label.htmlFor = input.id = `cell-${made++}`;
    input.setAttribute("aria-controls", (options.id = `${input.id}-options`));
    input.setAttribute("aria-describedby", (this.badge.id = `${input.id}-badge`));
    input.onfocus = () => input.setSelectionRange(list.several ? -1 : 0, -1);
    input.onblur = () => this.offer([]);
    input.onkeydown = (event) => this.onKey(event);
    input.oninput = () => {
      const typed = this.split(input.value)[this.place()].trim();
      this.offer(typed ? matches(list, typed) : []);
      onchange();
    };
  }

  split(text) {
    return this.list.several ? text.split(";") : [text];
  }

  terms(text = this.input.value) {
    return [...new Set(this.split(text).map((term) => term.trim()))].filter(Boolean);
  }

  /** Which keyword the cursor is in. */
  place() {
    return this.split(this.input.value.slice(0, this.input.selectionStart)).length - 1;
  }

  /** As it would be saved. */
  get text() {
    return this.terms().join("; ");
  }

  get edited() {
    return this.text !== this.terms(this.filled.text).join("; ");
  }

  /** What was typed, and is no value of the list. */
  get unknown() {
    const before = this.terms(this.filled.text);
    return this.terms().find((term) => !this.list.known.has(term) && !before.includes(term));
  }

  fill(filled) {
    this.filled = filled;
    this.show(filled.text);
  }

  /** After the last keyword, the field is ready for the next. */
  show(text) {
    const end = this.list.several ? "; " : "";
    this.input.value = this.terms(text).reduce((all, term) => all + term + end, "");
    this.offer([]);
  }

  draw() {
    const { certainty, text, given } = this.filled;
    const share = certainty === null ? "" : `${Math.floor(percent(certainty))}%`;
    this.badge.textContent = this.edited ? "" : text && text === given ? "Given" : share;
    this.badge.className = certainty < DOUBT ? "badge doubt" : "badge";
    this.input.ariaInvalid = Boolean(this.unknown) && !this.offered.length;
  }

  offer(values, active = 0) {
    Object.assign(this, { offered: [...new Set(values)].slice(0, SHOWN), active });
    const { input, options } = this;
    const option = (value, index) => {
      const onmousedown = (event) => {
        event.preventDefault(); // the focus stays in the field
        this.choose(value);
      };
      const state = { id: `${input.id}-${index}`, role: "option", ariaSelected: index === active };
      return element("li", { ...state, dir: "auto", onmousedown }, value);
    };
    options.replaceChildren(...this.offered.map(option));
    input.ariaExpanded = !(options.hidden = !values.length);
    input.setAttribute("aria-activedescendant", options.children[active]?.id ?? "");
    options.children[active]?.scrollIntoView({ block: "nearest" });
  }

  choose(value) {
    this.show(this.split(this.input.value).with(this.place(), value).join(";"));
    this.onchange();
  }

  /** With the list closed, Enter and Escape are the card's. */
  onKey(event) {
    if (event.isComposing || event.keyCode === 229) return;
    const { offered, active } = this;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && offered.length) {
      this.offer(offered, (active + step + offered.length) % offered.length);
    } else if (step) {
      const chosen = this.terms();
      this.offer([...this.filled.others, ...this.list.known].filter((x) => !chosen.includes(x)));
    } else if (offered.length && ["Enter", "Tab"].includes(event.key)) {
      this.choose(offered[active]);
    } else if (offered.length && event.key === "Escape") {
      this.show(this.filled.text);
      this.onchange();
    } else {
      return;
    }
    event.stopPropagation();
    if (event.key !== "Tab") event.preventDefault();
  }
}
