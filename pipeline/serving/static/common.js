// What both pages use. Users' text is only ever put into a page as text.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** A copy of a template: its `root`, and each part that has a `data-part` name. */
export function fromTemplate(id) {
  const root = document.importNode(byId(id).content.firstElementChild, true);
  const parts = [...root.querySelectorAll("[data-part]")].map((part) => [part.dataset.part, part]);
  return { root, ...Object.fromEntries(parts) };
}

export class Offline extends Error {
  message = "The server does not answer.";
}

/** The server's answer. A refusal is thrown, with the server's message. */
export async function ask(address, options) {
  let answer;
  try {
    answer = await fetch(address, options);
  } catch (error) {
    throw error.name === "AbortError" ? error : new Offline();
  }
  if (answer.ok) return answer;
  if (answer.status === 503) throw new Offline(); // as a proxy says it
  const body = await answer.json().catch(() => ({}));
  throw new Error(body.error ?? `The server failed, with status ${answer.status}.`);
}

export async function post(address, values) {
  const headers = { "Content-Type": "application/json" };
  return (await ask(address, { method: "POST", headers, body: JSON.stringify(values) })).json();
}

/** Have a screen reader say it. */
export function announce(text) {
  byId("announcer").textContent = text;
}

export function languageName(code, inLanguage = "en") {
  return new Intl.DisplayNames([inLanguage], { type: "language" }).of(code);
}

const RIGHT_TO_LEFT = ["Adlm", "Arab", "Hebr", "Mand", "Nkoo", "Rohg", "Samr", "Syrc", "Thaa"];

/** The properties of an element in this language. A text's first letter may be a brand's. */
export function writtenIn(lang) {
  const { script } = new Intl.Locale(lang).maximize();
  return { lang, dir: RIGHT_TO_LEFT.includes(script) ? "rtl" : "ltr" };
}

export const fold = (text) => text.normalize("NFKC").toLowerCase();

export const note = (text) => element("span", { className: "note" }, text);

/** A word that stands before an alternative. */
export const flag = (text) => [element("bdi", { className: "badge good", lang: "en" }, text), " "];

/** With HEVC, a browser may decode the sound alone, and report no error. */
export function player(properties, onerror) {
  const video = element("video", { controls: true, onerror, ...properties });
  video.onloadedmetadata = () => video.videoWidth || onerror();
  return video;
}

export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Below this certainty, a caption is shown as doubtful. */
export const DOUBT = 0.5;

export const percent = (certainty) => Math.round(1000 * certainty) / 10;

/** Rounded down, so that a caption that shows 90% reaches that level. */
export function showCertainty(badge, certainty) {
  badge.textContent = certainty == null ? "" : `Certainty ${Math.floor(percent(certainty))}%`;
  badge.className = certainty < DOUBT ? "badge doubt" : "badge";
}

// In these scripts, a word need not stand apart from its neighbours.
const UNSPACED = ["Han", "Hira", "Kana", "Thai", "Lao", "Khmer", "Mymr"].map(
  (s) => `\\p{scx=${s}}`,
);
const SPACED_LETTER = `[[\\p{L}\\p{M}\\p{N}]--[${UNSPACED.join("")}]]`;

/** The text, with a <mark> around each of the words. */
export function marked(text, words) {
  if (!words.length) return [text];
  const escaped = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
  escaped.sort((a, b) => b.length - a.length);
  const apart = `(?:(?<!${SPACED_LETTER})|(?!${SPACED_LETTER}))`;
  const parts = text.split(new RegExp(`${apart}(${escaped.join("|")})${apart}`, "v"));
  return parts.map((part, index) => (index % 2 ? element("mark", {}, part) : part));
}
