// The page's own words, in the unit's language. English is written in place; another language maps from it.

import de from "./de.js";

export const language = document.documentElement.lang;
const LABELS = new Map(Object.entries({ de }[language] ?? {}));

/** The label in the unit's language, with `values` for each {} in turn. What has no translation stays as it is. */
export const say = (english, ...values) =>
  (LABELS.get(english) ?? english).replaceAll("{}", (place) => values.shift() ?? place);

const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
while (texts.nextNode()) texts.currentNode.data = texts.currentNode.data.replace(/\S(.*\S)?/, (text) => say(text));
for (const node of document.querySelectorAll("[aria-label]")) node.setAttribute("aria-label", say(node.getAttribute("aria-label")));
