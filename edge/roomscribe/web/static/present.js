// What is so now: the room, the people in it, and the equipment. Without a live answer, none of it is shown.

import { byId, element, fill } from "./dom.js";
import { drawFigures } from "./figures.js";
import { alarm } from "./incidents.js";
import { say } from "./labels.js";
import { activity, capital, clock, duration, posture } from "./words.js";

const CHECK = say("Check the room in person.");
const PRIVATE = {
  no_consent: () => say("No consent is recorded on this unit, so the camera is off."),
  privacy_mode: () => say("Privacy mode is on until someone switches it off."),
  pause: ({ privacy, time }) => say("Paused for personal care until {}.", clock(privacy.until, time)),
  unreadable: () => say("The privacy setting could not be read, so the camera is off."),
};
const WHOLE_BODY = ["walk", "sit_down", "stand_up", "lie_down", "get_up", "squat", "pick_up"];

/** Tone, headline and advice. Whatever is not known to be well is a fault. */
function verdict({ status, now, silentS }) {
  if (status === "connecting") return ["waiting", say("Connecting…"), say("Nothing is known about the room yet.")];
  if (status === "signed_out") return ["fault", say("Signed out"), say("Reload this page and enter the password.")];
  if (status === "lost") {
    // Seconds would make a screen reader chatter.
    const silence = silentS < 60 ? say("The unit has not answered.") : say("The unit has not answered for {}.", duration(silentS));
    return ["fault", say("No connection"), `${silence} ${CHECK}`];
  }
  if (now.pulse === "starting") return ["waiting", say("Starting up"), say("The room is not being watched yet.")];
  if (now.pulse !== "running") return ["fault", say("Not watching"), `${say("The unit has stopped working.")} ${CHECK}`];
  if (now.room === "private") {
    return ["private", say("Not monitored"), `${PRIVATE[now.privacy.reason](now)} ${say("A fall will not be noticed.")}`];
  }
  if (now.room === "empty") return ["empty", say("Nobody in view"), say("The sensor is working and sees no one.")];
  if (now.room !== "watching") {
    const cause = capital(say(now.health.sensor_note) || say("nothing is being described"));
    return ["fault", say("Cannot see the room"), `${cause}. ${CHECK}`];
  }
  if (!now.floor_clear) {
    return ["fault", say("Something on the floor"), `${say("It is the size of a person.")} ${CHECK}`];
  }
  return ["watching", now.people.length > 1 ? say("{} people in view", now.people.length) : say("Someone in view"), ""];
}

function personLine(person, { people: everyone, time }) {
  const name = everyone.length > 1 ? element("small", {}, say("Person {}", person.person)) : "";
  const line = (words, ...more) => element("li", {}, name, element("span", { class: "posture" }, words), ...more);
  // Someone who walks is not also "Standing". But a guess at a motion never hides that they lie.
  if (WHOLE_BODY.includes(person.activity) && person.posture !== "lying") return line(activity(person.activity));
  const doing = person.activity ? element("span", { class: "activity" }, activity(person.activity)) : "";
  return line(posture(person.posture), element("time", {}, say("since {}", clock(person.since, time))), doing);
}

/** Faults that leave the room in view, but that a nurse must not have to scroll for. */
function warnings({ room, describing, floor_found, health }) {
  return [
    !health.sensor_ok && room !== "blind" && room !== "private" && say("The sensor has a fault. Activity may be missed."),
    !floor_found && say("No floor is in view, so a fall will not be noticed. The camera must be tilted down."),
    !describing && say("Descriptions are off: this model has no pose networks. Falls are still alerted."),
    !health.broker_ok && say("Messages are not reaching the care system. This page is still live."),
    !health.storage_ok && say("The unit's storage has a fault. Messages may be lost."),
    health.dropped_events > 0 && say("Messages that never reached the care system: {}.", health.dropped_events),
  ].filter(Boolean);
}

const UPDATE_STEPS = {
  checking: say("Checking"),
  downloading: say("Downloading"),
  testing: say("Testing"),
  switching: say("Switching"),
  probation: say("On probation"),
};

/** A unit that has never had anything to do with updates gets no line for them. */
function updateLine(update, time) {
  if (!update || !(update.channel || update.previous || update.note || update.step !== "idle")) return [];
  const { step, channel, checked, latest, previous, probation_left_minutes: left } = update;
  const word = UPDATE_STEPS[step] ?? (checked ? say("Up to date") : channel ? say("Not checked yet") : say("By hand"));
  const notes = [
    update.note,
    (step === "downloading" || step === "testing") && latest,
    step === "probation" && say("{} more min with someone in view; if it fails, back to {}", left, previous),
    channel && say("channel {}", channel),
    checked && say("checked {}", clock(checked, time)),
  ];
  return [[say("Model updates"), update.ok || step !== "idle", word, say("Not updated"), notes]];
}

function equipment({ health, model, room, update, time }) {
  const waiting = health?.outbox_events ? say("messages waiting: {}", health.outbox_events) : "";
  const skipped = health?.skipped_images ? say("bad images skipped: {}", health.skipped_images) : "";
  const working = room === "private" ? say("Switched off") : say("Working");
  const parts = [
    [say("Sensor"), health?.sensor_ok, working, say("Not working"), [health?.sensor_note, health?.source, skipped]],
    [say("Care system (broker)"), health?.broker_ok, say("Connected"), say("Not connected"), [health?.broker_note, waiting]],
    [say("Storage"), health?.storage_ok, say("Working"), say("Has a fault"), [health?.storage_note]],
    [say("Model"), health && true, say("Running"), "", [model]],
    ...updateLine(update, time),
  ];
  return parts.map(([name, ok, good, bad, notes]) => {
    const [state, word] = ok === undefined ? ["unknown", say("Not known")] : ok ? ["good", good] : ["bad", bad];
    return element(
      "li",
      {},
      element("span", { class: "part" }, name),
      element("span", { class: `verdict ${state}` }, word),
      element("span", { class: "detail" }, notes.filter(Boolean).map((note) => say(note)).join(" · ")),
    );
  });
}

export function drawPresent(view) {
  const live = view.status === "connected" && view.now.pulse === "running" ? view.now : null;
  const [tone, headline, advice] = verdict(view);
  const people = tone === "watching" ? live.people : [];

  document.title = `${alarm(view.now) || headline} · ${view.now?.unit ?? "Roomscribe"}`;
  document.body.dataset.live = Boolean(live);
  document.body.dataset.outdated = Boolean(view.now) && (!live || live.room === "blind" || view.failing);
  document.body.dataset.tone = tone;
  fill("live", live ? say("Live") : say("Not live"));
  fill("headline", headline);
  fill("advice", advice);
  fill("people", ...people.map((person) => personLine(person, live)));
  fill("since", ...(live?.floor_clear && !people.length ? [say("Since {}", clock(live.since, live.time))] : []));
  drawFigures(people.map((person) => person.figure).filter(Boolean), live?.pause_s);
  fill("warnings", ...(live ? warnings(live) : []).map((text) => element("li", {}, text)));
  fill("health", ...equipment(live ?? {}));
  if (view.now) {
    fill("unit", view.now.unit);
    fill("version", say("Version {}.", view.now.version));
    byId("unreal").hidden = !view.now.replay && !view.now.simulated;
    byId("speed").hidden = view.now.speed === 1;
    byId("replay").hidden = !view.now.replay;
    byId("simulated").hidden = !view.now.simulated;
  }
}
