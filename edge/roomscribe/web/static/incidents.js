// Incidents stay above everything else, with a sound, and stay there when the unit stops answering.

import { press } from "./controls.js";
import { byId, element, fill } from "./dom.js";
import { say } from "./labels.js";
import { ask, dismiss } from "./question.js";
import { capital, clock } from "./words.js";

const TITLES = { fall: say("Fall"), on_floor: say("On the floor") };
const RING_EVERY_MS = 2000;

const audio = new AudioContext(); // most browsers keep it silent until a touch or a key
let rungAt = -Infinity;
let calling = []; // the incidents that were open at the last drawing

for (const gesture of ["pointerup", "keydown"]) {
  document.addEventListener(gesture, () => audio.resume());
}

function ring() {
  if (audio.state !== "running" || performance.now() - rungAt < RING_EVERY_MS) return;
  rungAt = performance.now();
  navigator.vibrate?.([200, 100, 200]);
  for (const delayS of [0, 0.3, 0.6]) {
    const tone = new OscillatorNode(audio, { type: "triangle", frequency: 880 });
    tone.connect(new GainNode(audio, { gain: 0.4 })).connect(audio.destination);
    tone.start(audio.currentTime + delayS);
    tone.stop(audio.currentTime + delayS + 0.18);
  }
}

const title = ({ test, kind }) => (test ? say("Test alert") : TITLES[kind]);

function banner(incident, now, live) {
  const open = incident.status === "open";
  const button = (command, text) =>
    element("button", { type: "button", class: command, "data-incident": incident.incident }, text);
  const standing = !live ? say("As last heard from the unit.") : open ? say("Not acknowledged.") : say("Acknowledged.");
  return element(
    "section",
    { class: `incident ${incident.test ? "test" : incident.status}` },
    element("h2", {}, `${title(incident)} · ${now.unit}`),
    element("p", { class: "what" }, `${capital(incident.sentence)}.`),
    element("p", {}, `${say("Since {}", clock(incident.since, now.time))}. ${standing}`),
    element(
      "div",
      { class: "buttons" },
      open ? button("acknowledge", say("I am on my way")) : "",
      button("close", say("Close incident")),
    ),
  );
}

byId("incidents").addEventListener("click", async ({ target: button }) => {
  const [command, { incident }] = [button.className, button.dataset];
  if (!incident) return;
  if (command === "close" && !(await ask(say("Close it only if you have seen the person."), say("Close it")))) return;
  press(button, { command, incident });
});

/** For the tab's title: the gravest incident, if there is one. */
export const alarm = (now) => (now?.incidents.length ? `⚠ ${title(gravestFirst(now)[0])}` : "");

const gravestFirst = (now) => [...(now?.incidents ?? [])].sort((a, b) => a.test - b.test);

export function drawIncidents({ status, now }) {
  const incidents = gravestFirst(now);
  const live = status === "connected" && now.pulse === "running";
  fill("incidents", ...incidents.map((incident) => banner(incident, now, live)));
  document.body.dataset.incident = incidents.some((incident) => !incident.test);
  byId("sound").hidden = audio.state === "running"; // any touch turns it on
  const open = incidents.filter(({ status }) => status === "open").map(({ incident }) => incident);
  if (open.some((incident) => !calling.includes(incident))) dismiss(); // or a question would be in its way
  calling = open;
  if (open.length) ring();
}
