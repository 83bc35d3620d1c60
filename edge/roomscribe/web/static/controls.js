// The buttons. None changes the page itself: what they did shows when the unit reports it.

import { byId, fill } from "./dom.js";
import { say } from "./labels.js";
import { send } from "./link.js";
import { ask } from "./question.js";

/** Sends a command for a button, and says so if it was not obeyed. */
export async function press(button, command) {
  button.ariaBusy = true;
  const refusal = await send(command);
  button.ariaBusy = false;
  fill("refusal", ...(refusal ? [say("Not done: {}.", refusal)] : []));
}

/** `commandOf` may ask first, and gives nothing if the answer is no. */
function wire(button, commandOf) {
  button.addEventListener("click", async () => {
    const command = await commandOf();
    if (command) press(button, command);
  });
}

for (const button of document.querySelectorAll("[data-minutes]")) {
  wire(button, () => ({ command: "privacy", on: true, minutes: Number(button.dataset.minutes) }));
}
wire(byId("privacy-on"), async () => {
  const sure = await ask(say("No fall will be noticed until someone resumes monitoring."), say("Switch off"));
  return sure && { command: "privacy", on: true };
});
wire(byId("privacy-off"), () => ({ command: "privacy", on: false }));
wire(byId("consent"), async () => {
  const question = say("The resident, or their representative, has agreed to the camera. Who records this?");
  const by = await ask(question, say("Record"), true);
  return by && { command: "consent", by };
});
wire(byId("withdraw"), async () => {
  const sure = await ask(say("The camera stays off until consent is recorded again."), say("Withdraw"));
  return sure && { command: "withdraw_consent" };
});
wire(byId("test-alert"), () => ({ command: "test_alert" }));
byId("refusal").addEventListener("click", () => fill("refusal"));

export function drawControls({ status, now }) {
  const privacy = status === "connected" ? now.privacy : undefined;
  const reason = privacy?.reason;
  byId("privacy").hidden = byId("test-alert").hidden = !privacy;
  byId("watched").hidden = byId("privacy-hint").hidden = Boolean(reason) && reason !== "pause";
  byId("privacy-off").hidden = !reason || reason === "no_consent";
  byId("consent").hidden = reason !== "no_consent";
  byId("withdraw").hidden = !privacy?.consent;
}
