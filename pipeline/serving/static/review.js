// The page of `review`: it follows the server's news, and sends the person's decisions.

import { setUpAcceptAll } from "./accept_all.js";
import { isUnchecked, rules, sameDecision } from "./card.js";
import { listOf } from "./cell.js";
import { Offline, announce, byId, counted, languageName, post, writtenIn } from "./common.js";
import { setUpExport } from "./export.js";
import { arrange, cardOf, cards, count, dropFinished, items, neighbour } from "./list.js";
import { receive, reveal, unsaved, upcoming } from "./list.js";

const POLL = 600; // milliseconds
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

let run = null; // names one start of the server
let version = 0; // of the news that the page has
let lang = null; // a page that outlives its server goes on only with the same
let columns = null; // and with the same predicted columns
let needed = []; // the items that a dialog waits for
let serverFault = "";
let begun = false; // whether the person has begun to work in this list
let pointedAt = -Infinity;
let queue = Promise.resolve(); // decisions go one by one, in order
const undoable = new Set(); // what Undo takes back, in order

// Following the server

async function follow() {
  for (;;) {
    if (!document.hidden) await sync().then(null, showServerFault);
    await pause(POLL);
  }
}

async function sync() {
  const wanted = [...new Set([...upcoming(), ...needed].map(({ name }) => name))];
  const news = await post("changes", { run, since: version, wanted });
  const names = JSON.stringify(news.lists?.map(([name]) => name) ?? null);
  if (lang && (news.lang !== lang || (news.lists && names !== columns))) {
    throw new Error("Another review runs here now. Reload the page.");
  }
  if (news.run !== run) {
    columns = names;
    showReview(news);
    items.clear();
  }
  if (news.run !== run || news.fault !== serverFault) {
    // The server is back, and may now send the previews that failed.
    for (const card of cards.values()) if (card.media.querySelector(".note")) card.showMedia();
  }
  ({ run, version } = news);
  news.items.forEach(receive);
  serverFault = news.fault;
  const restored =
    "The corrections file was saved from an older copy. " +
    `Decisions that were put back: ${news.restored.toLocaleString("en")}.`;
  tell("notice", news.restored ? restored : "");
  showFault();
  if (news.items.length) redraw();
  showWork(news.waiting);
  return news;
}

/** Only the captions near the view follow each correction. Others must, before they are used
 * unseen. `line` is where a dialog tells of the wait. False if that dialog is closed meanwhile. */
async function catchUp(these, line) {
  await queue;
  try {
    for (needed = these; needed.length && line.closest("dialog").open; await pause(POLL)) {
      const { outdated } = await sync();
      if (!outdated) break;
      const textContent = `Applying your latest corrections to ${counted(outdated, "caption")}…`;
      Object.assign(line, { textContent, className: "busy" });
    }
  } finally {
    needed = [];
  }
  return line.closest("dialog").open;
}

function showWork(waiting) {
  const [note, busy] = [byId("work"), waiting > 0];
  const idle = !begun && !scrollY && document.activeElement === document.body;
  const hasKeys = !matchMedia("(pointer: coarse)").matches;
  // Not sooner: the list is sorted anew with each batch, and Enter could meet an unread caption.
  if (note.matches(".busy") && !busy && idle && hasKeys) goToFirst();
  note.classList.toggle("busy", busy);
  note.textContent = busy
    ? `Captioning: ${counted(waiting, "file")} to go.`
    : "The least certain captions come first.";
}

function showReview(news) {
  lang = news.lang;
  Object.assign(rules, { language: writtenIn(news.lang), most: news.max_chars });
  rules.lists = news.lists.map(listOf);
  for (const card of cards.values()) card.draw();
  document.title = `${news.folder} · multicap review`;
  byId("subject").textContent = `${news.folder} · ${languageName(news.lang)}`;
  byId("corrections").textContent = news.corrections;
  setUpExport(news.exports, catchUp);
  setUpAcceptAll(news.exports.level, catchUp, acceptAll);
}

function showServerFault(error) {
  const advice = " Start “multicap review” again on the same port, and this page goes on.";
  serverFault = error.message + (error instanceof Offline ? advice : "");
  showFault();
}

function showFault() {
  const failed = [...cards.values()].filter((card) => card.fault);
  tell("fault", serverFault || (failed.length ? `${failed[0].name}: ${failed[0].fault}` : ""));
}

/** Only a change, or a screen reader would say it at each poll. */
function tell(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

function redraw(steady = begun || scrollY > 0 || performance.now() - pointedAt < 2000) {
  const { all, unreviewed, unchecked } = count();
  const left = `${unreviewed.toLocaleString("en")} of ${all.toLocaleString("en")} left`;
  byId("left").textContent = unreviewed || unchecked ? left : "All reviewed";
  Object.assign(byId("progress"), { max: all, value: all - unreviewed });
  return arrange(steady);
}

// Decisions

/** Each change replaces the decision `was` by `saved`. Either may be null, for none.
 * Returns those that the server refused, with the reason unless it is a change elsewhere. */
async function send(changes) {
  for (;;) {
    try {
      const answer = await post("decisions", { lang, changes });
      answer.items.forEach(receive);
      return new Map(Object.entries(answer.refused));
    } catch (error) {
      if (!(error instanceof Offline)) throw error;
      showServerFault(error);
      await pause(POLL);
    }
  }
}

async function sendOne(card, saved, was) {
  try {
    const reason = (await send([{ name: card.name, saved, was }])).get(card.name);
    if (reason === undefined) return true;
    if (reason) throw new Error(reason);
    card.keepText();
    const other = card.item.saved ? `changed to “${card.item.saved.caption}”` : "reopened";
    throw new Error(`It was ${other} elsewhere. Save again to replace that, or press Escape.`);
  } catch (error) {
    card.fault = `Not saved. ${error.message}`;
    return false;
  }
}

/** One step of many decisions, or with `undone` its reverse. */
function saveAll(step, undone) {
  queue = queue.then(async () => {
    const back = ({ name, saved, was }) => ({ name, saved: was, was: saved });
    try {
      const refused = await send(undone ? step.changes.map(back) : step.changes);
      step.changes = step.changes.filter(({ name }) => !refused.has(name));
      const many = counted(step.changes.length, "caption");
      const done = undone ? `Took back ${many}.` : `Accepted ${many} unchecked.`;
      const others = `Left as they are, since they have changed: ${refused.size}.`;
      tell("step", refused.size ? `${done} ${others}` : done);
    } catch (error) {
      if (undone) undoable.add(step);
      else undoable.delete(step);
      tell("step", `Not saved. ${error.message}`);
    }
    byId("undo").disabled = !undoable.size;
    redraw();
  });
}

function acceptAll(these) {
  const changes = these.map(({ name, suggestion: { caption, certainty } }) => {
    return { name, saved: { caption, status: "unchecked", certainty }, was: null };
  });
  const step = { changes };
  undoable.add(step);
  saveAll(step);
}

/** `undone` is the step that this takes back, if it does. */
function save(card, saved, undone) {
  const isDraft = undone && card.edited && !card.saving; // which Undo must not drop
  const typed = isDraft ? null : card.typed;
  const step = { card, after: saved };
  if (!undone) undoable.add(step);
  card.saving++;
  card.fault = "";
  card.draw();
  tell("step", "");
  queue = queue.then(async () => {
    step.before = undone ? undone.after : card.shown.saved;
    const done = await sendOne(card, undone ? undone.before : saved, step.before);
    card.saving--;
    if (!done || sameDecision(step.before, saved)) undoable.delete(step);
    if (done) {
      if (card.typed === typed && !card.saving) card.fill();
      else card.keepText();
    }
    card.draw();
    byId("undo").disabled = !undoable.size;
    redraw();
    showFault();
    const verb = undone ? "Undone" : saved ? "Saved" : "Reopened";
    if (done) announce(`${verb}: ${card.name}. ${byId("left").textContent}.`);
  });
}

function accept(card, part = "field") {
  const { caption, values, cells } = card;
  if (!caption) return announce("Type a caption first, or press Escape.");
  if (cells.some((cell) => cell.unknown)) return announce("Choose each value from its list.");
  const { saved, suggestion } = card.shown;
  const unchecked = isUnchecked(card.shown);
  if (card.edited || (!card.saving && (!saved || unchecked))) {
    const asSuggested = caption === (unchecked ? saved : suggestion)?.caption;
    const status = asSuggested && !cells.some((cell) => cell.edited) ? "accepted" : "edited";
    save(card, { caption, status, values });
  }
  card.stopVideo();
  dropFinished(card);
  goTo(neighbour(card, 1) ?? card, part);
}

/** At once: after a wait for the server, the person would be at work on another card. */
function undo() {
  const step = [...undoable].at(-1);
  if (!undoable.delete(step)) return announce("There is nothing to undo.");
  if (step.changes) return saveAll(step, true);
  reveal(step.card);
  goTo(step.card);
  save(step.card, null, step);
}

// Moving about

function goTo(card, part = "field") {
  if (!card) return;
  card[part].focus({ preventScroll: true });
  card.root.scrollIntoView({ block: "center" });
  arrange(true);
}

const goToFirst = () => goTo(upcoming()[0]);

function onFieldKey(event, card) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "Enter") {
    if (!event.repeat) accept(card); // a held key must not accept what nobody has read
  } else if (event.key === "Escape") {
    card.fault = "";
    card.fill();
    showFault();
  } else if (step && event.altKey) {
    card.cycle(step);
  } else if (step && !event.shiftKey && (!card.edited || card.saving)) {
    goTo(neighbour(card, step));
  } else {
    return;
  }
  event.preventDefault();
}

/** `keyCode` names a Latin letter on every keyboard, such as a Russian one. */
function commandLetter({ ctrlKey, metaKey, altKey, shiftKey, keyCode }) {
  return (ctrlKey || metaKey) && !altKey && !shiftKey ? String.fromCharCode(keyCode) : null;
}

document.onkeydown = (event) => {
  // An input method uses Enter and the arrows itself. Safari tells of that by the code alone.
  if (event.isComposing || event.keyCode === 229 || document.querySelector("dialog[open]")) return;
  const { target } = event;
  const card = cardOf(target);
  const searching = target === byId("search");
  const command = commandLetter(event);
  if (command === "F" && !searching) {
    byId("search").focus();
    byId("search").select();
  } else if (command === "B") {
    byId("open-accept-all").click();
  } else if (command === "Z" && !searching && (!card?.edited || card.saving)) {
    if (!event.repeat) undo();
  } else if (card && target.matches("textarea, input")) {
    return onFieldKey(event, card);
  } else if (event.key === "Enter" && target.matches("body, input")) {
    goToFirst();
  } else {
    return;
  }
  event.preventDefault();
};

// A browser keeps one history for all fields, so its own undo and redo may reach any card.
document.onbeforeinput = (event) => {
  if (!event.inputType.startsWith("history") || event.target === document.activeElement) return;
  event.preventDefault();
  const card = cardOf(document.activeElement);
  if (event.inputType !== "historyUndo" || !card?.edited) return;
  goTo(card);
  card.fill();
};

function startList() {
  begun = false;
  scrollTo(0, 0);
  announce(`${counted(redraw(false), "file")} shown.`);
}

byId("search").oninput = byId("filters").onchange = startList;
byId("undo").onclick = undo;
byId("open-help").onclick = () => byId("help").showModal();
byId("list").onclick = (event) => {
  if (event.detail > 1) return; // a double click would also accept the next card
  const card = cardOf(event.target);
  // On a touch screen, the focus in a field would cover the picture with a keyboard.
  if (event.target === card?.accept)
    accept(card, event.pointerType === "touch" ? "accept" : "field");
  if (event.target === card?.reopen) {
    goTo(card);
    save(card, null);
  }
};
byId("list").onpointermove = () => (pointedAt = performance.now());
byId("list").addEventListener("focusin", () => (begun = true));
document.onscroll = () => {
  if (scrollY + 3 * innerHeight > document.body.offsetHeight) arrange(true);
};
window.onbeforeunload = (event) => {
  if (unsaved().length) event.preventDefault();
};

follow();
