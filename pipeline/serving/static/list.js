// Which items the review page shows, and in which order. All items are in memory, and cards are
// made only as far as the person has scrolled.

import { Card, captionOf, isUnchecked } from "./card.js";
import { DOUBT, byId, fold } from "./common.js";

const AHEAD = 20; // cards below the last one in view
const BEHIND = 30; // finished cards above the one in use

export const items = new Map(); // by name, in the folder's order
export const cards = new Map(); // by name; kept under any filter, as one may hold an edit
const list = byId("list");
let listed = []; // the cards in the page
const passed = new Set(); // the names of finished cards that were taken out of the page
let uses = new Map(); // how many items have each caption

/** Of the caption, or of the least certain of its row's values. */
const certaintyOf = ({ suggestion, row }) =>
  Math.min(suggestion?.certainty ?? 1, ...row.map(({ certainty }) => certainty ?? 1));
const twinsOf = (item) => (item.key ? (uses.get(item.key) ?? 1) - 1 : 0);
const FILTERS = {
  all: () => true,
  unreviewed: (item) => !item.saved,
  doubtful: (item) => !item.saved && certaintyOf(item) < DOUBT,
  duplicates: (item) => twinsOf(item) > 0,
  reviewed: (item) => item.saved && !isUnchecked(item),
  unchecked: isUnchecked,
  failed: (item) => !item.saved && item.error,
};

/** The least certain first; then those that failed, those that wait, and those that are done. */
function rank(item) {
  if (item.saved) return isUnchecked(item) ? 4 + item.saved.certainty : 6;
  return item.suggestion ? certaintyOf(item) : item.error ? 2 : 3;
}

export function receive(item) {
  if (item.version < items.get(item.name)?.version) return; // overtaken by a later answer
  item.key = fold(captionOf(item));
  const others = [item.name, ...Object.values(item.facts), ...item.row.map(({ text }) => text)];
  item.words = `${item.key}\n${fold(others.join("\n"))}`;
  items.set(item.name, item);
  cards.get(item.name)?.update(item);
}

export function count() {
  const all = [...items.values()];
  uses = new Map();
  for (const { key } of all) uses.set(key, (uses.get(key) ?? 0) + 1);
  const counts = {};
  for (const radio of byId("filters").elements) {
    counts[radio.value] = all.filter(FILTERS[radio.value]).length;
    radio.nextElementSibling.textContent = counts[radio.value].toLocaleString("en");
    if (radio.matches(".rare")) radio.parentNode.hidden = !counts[radio.value] && !radio.checked;
  }
  return counts;
}

function matches() {
  const filter = byId("filters").querySelector(":checked").value;
  const words = fold(byId("search").value).split(/\s+/);
  const found = [...items.values()]
    .filter((item) => FILTERS[filter](item) && words.every((word) => item.words.includes(word)))
    .sort((a, b) => rank(a) - rank(b));
  return filter === "duplicates"
    ? [...Map.groupBy(found, (item) => item.key).values()].flat()
    : found;
}

export function cardOf(node) {
  const root = node.closest?.(".card");
  return root ? listed.find((card) => card.root === root) : undefined;
}

export const unsaved = () => [...cards.values()].filter((card) => card.edited || card.saving);
export const neighbour = (card, step) => listed[listed.indexOf(card) + step];

/** How many cards begin above this height in the window. */
function cardsAbove(height) {
  return listed.findLastIndex((card) => card.root.getBoundingClientRect().top < height) + 1;
}

/** The cards in view, and those that come next. */
export function upcoming() {
  return listed.slice(Math.max(cardsAbove(0) - 1, 0), cardsAbove(innerHeight) + AHEAD);
}

/** Lay out the list. With `steady`, the cards down to the last one in view keep their places. */
export function arrange(steady) {
  const inUse = listed.indexOf(cardOf(document.activeElement)) + 1;
  const kept = steady ? listed.slice(0, Math.max(cardsAbove(innerHeight), inUse)) : [];
  if (!steady) passed.clear();
  const names = new Set([...passed, ...kept.map((card) => card.name)]);
  const rest = matches().filter((item) => !names.has(item.name));
  const next = rest.slice(0, AHEAD).map((item) => {
    if (!cards.has(item.name)) cards.set(item.name, new Card(item));
    return cards.get(item.name);
  });
  for (const card of listed.slice(kept.length)) if (!next.includes(card)) card.root.remove();
  listed = [...kept, ...next];
  listed.forEach((card, index) => {
    if (index >= kept.length && list.children[index] !== card.root) {
      list.insertBefore(card.root, list.children[index] ?? null);
    }
    const twins = twinsOf(card.item);
    const distinct = twins ? card.alternatives().find((text) => !uses.has(fold(text))) : undefined;
    if (card.twins === twins && card.distinct === distinct) return;
    Object.assign(card, { twins, distinct });
    card.draw();
  });
  byId("empty").hidden = listed.length > 0;
  return kept.length + rest.length;
}

/** Thousands of cards would slow the page. These come back with the next filter or search. */
export function dropFinished(inUse) {
  const above = listed.slice(0, Math.max(listed.indexOf(inUse) - BEHIND, 0));
  for (const card of above.filter((card) => card.item.saved && !card.edited && !card.fault)) {
    passed.add(card.name);
    card.root.remove();
  }
  listed = listed.filter((card) => card.root.isConnected);
}

/** Put a card back that a filter has taken out of the page. */
export function reveal(card) {
  if (listed.includes(card)) return;
  listed.unshift(card);
  list.prepend(card.root);
}
