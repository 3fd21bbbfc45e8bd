// The review page's dialog that accepts all captions from a level of certainty.

import { byId, counted, percent } from "./common.js";
import { items, unsaved } from "./list.js";

const dialog = byId("accept-all");
const form = dialog.querySelector("form");
const result = byId("accept-all-result");

/** Never one that has a decision, or that a person is editing. */
function certainOf(these) {
  const inUse = new Set(unsaved().map((card) => card.name));
  const reaches = (item) => percent(item.suggestion?.certainty) >= form.level.valueAsNumber;
  return [...these].filter((item) => !item.saved && !inUse.has(item.name) && reaches(item));
}

function showCount() {
  const { length } = certainOf(items.values());
  const textContent = `That is ${counted(length, "unreviewed caption")}.`;
  Object.assign(result, { textContent, className: "" });
  form.confirm.disabled = !length;
}

export function setUpAcceptAll(level, catchUp, acceptAll) {
  if (level) form.level.value = percent(level);
  byId("open-accept-all").disabled = false;
  form.onsubmit = async (event) => {
    event.preventDefault();
    form.confirm.disabled = form.level.readOnly = true;
    const asked = certainOf(items.values());
    try {
      if (!(await catchUp(asked, result))) return;
      acceptAll(certainOf(asked.map(({ name }) => items.get(name))));
      dialog.close();
    } catch (error) {
      Object.assign(result, { textContent: `Error: ${error.message}`, className: "error" });
    } finally {
      form.confirm.disabled = form.level.readOnly = false;
    }
  };
}

byId("open-accept-all").onclick = () => {
  showCount();
  dialog.showModal();
  form.level.select();
};
byId("close-accept-all").onclick = () => dialog.close();
form.oninput = showCount;
