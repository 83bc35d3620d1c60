// Asks before a grave command. The browser's own confirm() would halt the page, and its alarm, until answered.

import { byId, fill } from "./dom.js";

/** Gives the name that was typed if `wantsName`, or else true; and false if the answer is no. */
export function ask(question, yes, wantsName = false) {
  const [dialog, name] = [byId("question"), byId("name")];
  fill("asked", question);
  fill("yes", yes);
  name.hidden = name.disabled = !wantsName;
  name.value = dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue === "yes" && (!wantsName || name.value.trim()));
  });
}

export const dismiss = () => byId("question").close("");

byId("no").addEventListener("click", dismiss);
